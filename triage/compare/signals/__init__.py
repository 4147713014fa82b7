"""Judges a changed kernel as a performance engineer would, by small rules over its resources and its code.

A rule takes two versions of a kernel and yields the ways in which the second is worse. It is run in both
directions, so the same rule also finds what got better.
"""
