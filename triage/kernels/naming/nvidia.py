"""What PTX and cubins have in common."""

from triage.kernels.naming.mangling import FUNCTION_STATIC, UNNAMEABLE

# $str$1, __unnamed_2, _$_str, __const_$_scale_$_taps
MADE_UP = ("$", "_$_", "__unnamed_", "__const_", "__T", "constinit", "switch_$_table", *UNNAMEABLE)


def is_made_up(variable: str) -> bool:
    """Whether the compiler chose the name. The host can set any other variable by its name."""
    return variable.startswith(MADE_UP)


def name_counts(variable: str, is_zeroed: bool) -> bool:
    """Nothing marks a function's static as const, but one that starts as zeros is there to be written."""
    return not is_made_up(variable) or (is_zeroed and variable.startswith(FUNCTION_STATIC))
