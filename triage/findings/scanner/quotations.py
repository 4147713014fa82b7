"""Recognises lines that only quote a message, by what stands before the message."""

from triage.text.regex import regex

_SIGNS = (
    # 4be91d0 Fix ...    HEAD is now at 4be91d0 Fix ...
    r"(?:\* |HEAD is now at |commit )?(?!\d+ )(?:[0-9a-f]{7,12}|[0-9a-f]{40}) ",
    # + grep 'error: ...    (a traced command)
    r"[+$]+ .*['\"]",
    #    12 | puts("error: ...    (a compiler's snippet)
    r"(?<= )\d+ \| ",
    # // CHECK: error: ...    +; CHECK-NOT: error: ...
    r"[+-]?[ \t]*(?://|;|/\*) ",
    # tests/test_a.py::test_parse[LLVM ERROR: ...    (a test's parameter)
    r".{0,300}::\w+\[[^\]]*$",
    # /src/a.py:12: UserWarning: ...    and the source line under it
    r"\S.{0,500}\.py:\d+: \w+Warning: ",
    r"(?:\w.{0,100} )?warnings\.warn\(",
    # -- Performing Test HAVE_GPU - Failed with ...
    r"-- (?:Performing Test|Looking for) \S+ - ",
)
_QUOTATION = regex(f" *+(?:{'|'.join(_SIGNS)})")


def is_quoted(line: str, start: int) -> bool:
    """Return whether the message that starts at this column is only being quoted."""
    return bool(start and _QUOTATION.match(line, 0, start))
