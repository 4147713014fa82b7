"""Tells which variables of PTX and cubins are known by their names, and which by their contents."""

from triage.kernels.naming.mangling import FUNCTION_STATIC, UNNAMEABLE

# $str$1, __unnamed_2, _$_str, __const_$_scale_$_taps
MADE_UP = ("$", "_$_", "__unnamed_", "__const_", "__T", "constinit", "switch_$_table", *UNNAMEABLE)


def is_made_up(variable: str) -> bool:
    """Return whether the compiler chose the name. The host can set any other variable by its name."""
    return variable.startswith(MADE_UP)


def name_counts(variable: str, is_zeroed: bool) -> bool:
    """Return whether the variable's name is a part of its identity, because someone else can write it.

    Nothing marks a function's static variable as const, but one that starts as zeros is there to be written.
    """
    return not is_made_up(variable) or (is_zeroed and variable.startswith(FUNCTION_STATIC))
