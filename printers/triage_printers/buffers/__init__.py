"""Large arrays of numbers: reading them in chunks, summing them up, comparing and saving them.

Nothing here needs a debugger. A debugger's Python seldom has NumPy, so the work is done by the methods of
`bytes` and `int`, which run at the speed of C.
"""
