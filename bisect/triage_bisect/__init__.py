"""The driver: toolchains, checkouts, builds, cache and search. It knows no IR format."""
