"""Reads the structure of machine code from its text: what each instruction does, loops, and live
registers.
"""
