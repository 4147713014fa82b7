"""The program that runs in place of each compiler during a build.

It starts once for every source, without site-packages, so it may use only the standard library.
"""
