"""The driver: toolchains, checkouts, builds, cache and search. It knows no IR format.

Its public interface is the package `api`. This file imports nothing, because the launcher loads the package
once for every source that a build compiles.
"""
