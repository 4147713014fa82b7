"""Path to members: folders, archives, ELF sections and offload bundles."""
