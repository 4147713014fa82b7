"""Numbers a function's values and blocks, and tells them from types, which share their sigil."""

import re

from triage.kernels.formats.llvm.syntax import NAME, plain

# What the canonical text numbers: %12, bb3, !0
NUMBERED = re.compile(r"%\d+\b|\bbb\d+\b|!\d+\b")
# "%sum = fadd float %a, %b", "for.body:"
DEFINITION = re.compile(rf"\n(?:(%{NAME}) ?=|({NAME}):)", re.ASCII)
# The last word of a parameter, unless it is the only one: (ptr byval(%struct.S) %p, %struct.S)
PARAMETER = re.compile(rf"[^,(\s]\s++(%{NAME})\s*+[,)]", re.ASCII)
# getelementptr inbounds %0, [4 x %0], byval(%0)
BEFORE_TYPE = re.compile(
    r"(?:\b(?:getelementptr|inbounds|nuw|nusw|alloca|load|atomic|volatile|phi|landingpad|to|x) \(?"
    r"|\b(?:byval|byref|sret|elementtype|inalloca|preallocated)\()$"
)
# %0*, %0 addrspace(1)*, %0 %value, %0 undef; but not `%0 = `, `%0 to i64`, `[ 1, %0 ]`, `label %0 [`
AFTER_TYPE = re.compile(r"\*| (?!=|to |unwind |\[|\]|syncscope|monotonic|acq|release|seq_cst|unordered)\S")


def local_names(head: str, body: str) -> dict[str, str]:
    """Return the canonical name of each parameter, value and block.

    Each line of the body must follow a line break.
    """
    parameters = [plain(name) for name in PARAMETER.findall(head.partition("@")[2])]
    names = {name: f"%{number}" for number, name in enumerate(parameters)}
    values, blocks = len(parameters), 1
    for match in DEFINITION.finditer(body):
        if match[1]:
            names[plain(match[1])] = f"%{values}"
            values += 1
        elif match.start() == 0:
            names[plain("%" + match[2])] = "%bb0"
        else:
            names[plain("%" + match[2])] = f"%bb{blocks}"
            blocks += 1
    if "%bb0" not in names.values():
        # An entry block without a label takes the number after those of the parameters.
        names.setdefault(f"%{sum(name[1:].isdigit() for name in parameters)}", "%bb0")
    return names


def stands_for_type(match: re.Match[str]) -> bool:
    """Return whether a name that is both a type and a value, as %0 can be, is the type at this place."""
    line, start = match.string, match.start()
    before = line[max(start - 200, 0) : start]
    in_struct = before.count("{") > before.count("}")
    return bool(in_struct or AFTER_TYPE.match(line, match.end()) or BEFORE_TYPE.search(before[-20:]))
