"""Python and C++ source as text: its statements, comments and local names. Nothing is run."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from triage.kernels.canonical.brackets import QUOTED, STRING, Brackets
from triage.kernels.canonical.value_numbers import ValueNumbers

# '''text''': like STRING, it runs to the end if it is never closed
LONG_STRING = r"'''(?:(?>[^'\\]++|\\[\s\S]?|'(?!'')))*+(?:''')?"
PYTHON_STRING = "|".join([LONG_STRING, LONG_STRING.replace("'", '"'), STRING, QUOTED])
PYTHON_BRACKETS = Brackets(f"{PYTHON_STRING}|#.*", "\"'#")
# // why, /* why */: one that is never closed runs to the end
CPP_COMMENT = r"//.*|/\*[\s\S]*?(?:\*/|\Z)"
CPP_BRACKETS = Brackets(f"{STRING}|{QUOTED}|{CPP_COMMENT}", "\"'/")
# A line that belongs to the statement above it: blank, a comment, indented, or a further clause.
CONTINUATION = re.compile(r"[ \t\n#]|(?:else|elif|except|finally)\b")
# tmp12, buf3, arg0_1, primals_2: names that Inductor makes by counting
COUNTED = re.compile(r"(tmp|buf|arg|primals_|tangents_)\d+(?:_\d+)?")
NUMBERED = re.compile(r"\b(?:tmp|buf|arg|primals_|tangents_)\d+\b")


@dataclass(frozen=True)
class Language:
    """The patterns that find the comments, names and assignments of Python or C++."""

    is_comment: Callable[[str], bool]
    token: re.Pattern[str]  # a string, a comment or a name
    assigned: re.Pattern[str]  # group 1 holds the names that a statement gives values


NAME = r"(?<![\w.])[A-Za-z_]\w*+"
PYTHON = Language(
    lambda token: token[0] == "#",
    # A keyword argument is passed whole, since its name is the callee's.
    re.compile(rf"{PYTHON_STRING}|#.*|[(,] ?\w++=(?!=)|{NAME}"),
    # "    tmp0 = ...", "    arg0_1, arg1_1 = args", but not "    filename=__file__,"
    re.compile(r"^ ++(\w++(?:(?>, \w++))*+),? = ", re.MULTILINE),
)
CPP = Language(
    lambda token: token.startswith("//") or (token.startswith("/*") and token.endswith("*/")),
    re.compile(rf"{STRING}|{QUOTED}|{CPP_COMMENT}|(?<!::)(?<!->){NAME}"),
    # auto tmp0 = ..., at::vec::Vectorized<float> tmp_acc0_vec = ...
    re.compile(r"(?:\b(?:auto|float|double|bool|long|int|int64_t)|\w>) (\w++) ?=(?!=)"),
)
# def triton_poi_fused_0(in_ptr0, xnumel, XBLOCK : tl.constexpr):
PARAMETERS = re.compile(r"^ *+def \w++\((.*)", re.MULTILINE)


def statements(text: str) -> Iterator[str]:
    """Yield the top-level statements of Python source.

    Raise Unclosed after the last whole one if the text is cut.
    """
    start = at = 0
    while at < len(text):
        at = PYTHON_BRACKETS.find(text, at, "\n") + 1
        if at >= len(text) or (text[at - 1] == "\n" and not CONTINUATION.match(text, at)):
            yield text[start:at]
            start = at


def language_of(code: str) -> Language:
    """Return the language of a kernel's source, judged by content, since PyTorch keeps adding compilers.

    Read as C++, Python's `a // b` would lose its divisor.
    """
    return PYTHON if PARAMETERS.search(code) else CPP


def without_comments(text: str, language: Language) -> str:
    """Return the source without comments, blank lines and trailing spaces."""
    text = language.token.sub(lambda match: "" if language.is_comment(match[0]) else match[0], text)
    return "\n".join(filter(None, map(str.rstrip, text.split("\n"))))


def with_counted_names(text: str, language: Language) -> str:
    """Renumber the names that Inductor counts, such as tmp12, for the text that people read."""
    families: dict[str, ValueNumbers] = {}

    def rename(token: re.Match[str]) -> str:
        counted = COUNTED.fullmatch(name := token[0])
        return families.setdefault(counted[1], ValueNumbers(counted[1])).use(name) if counted else name

    return language.token.sub(rename, text)


def with_anonymous_locals(text: str, language: Language) -> str:
    """Replace every local name with a number, for the fingerprint."""
    names = {name for group in language.assigned.findall(text) for name in group.split(", ")}
    # The launcher knows a parameter by its name, and one that is assigned to is still a parameter.
    names -= {name for line in PARAMETERS.findall(text) for name in re.findall(NAME, line)}
    values = ValueNumbers("$")
    return language.token.sub(lambda token: values.use(token[0]) if token[0] in names else token[0], text)
