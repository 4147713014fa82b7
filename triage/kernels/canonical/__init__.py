"""The building blocks from which every format makes the canonical form of a kernel."""
