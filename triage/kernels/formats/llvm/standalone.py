"""A module of one kernel and what it reaches, without debug info, that llc compiles."""

import re

from triage.kernels.formats.llvm import syntax
from triage.kernels.formats.llvm.canonical import Canonical
from triage.kernels.formats.llvm.syntax import NAME, TOKEN, plain
from triage.model.errors import NoDetail

# comdat, or comdat($_Z5scalePf)
COMDAT = re.compile(rf" comdat\b(?:\((\${NAME})\))?")
# No report keeps a module that holds a variable this long, and making one takes several copies of it.
MAX_VARIABLE_CHARACTERS = 10_000_000


def standalone(canonical: Canonical, kernel: str) -> str:
    """Return the text of a module that holds only this kernel and what it reaches."""
    module, settings = canonical.module, canonical.settings
    used = closure(canonical, [kernel, *(node for _, node in settings.shared)])
    names = [name for name in used if name[0] == "@"]
    comdats = {match[1] or "$" + name[1:] for name in names for match in COMDAT.finditer(used[name])}
    lists: dict[str, list[str]] = {}
    for list_name, node in settings.shared + [e for name in names for e in settings.about.get(name, ())]:
        lists.setdefault(list_name, []).append(node)

    sections = [
        settings.lines,
        [used[name] for name in module.entities if name[0] == "%" and name in used],
        [f"{name} = {module.entities[name]}" for name in sorted(comdats) if name in module.entities],
        *([used[name]] for name in names),
        [text for name, text in used.items() if name[0] == "#"],
        [f"{name} = !{{{', '.join(nodes)}}}" for name, nodes in lists.items()],
        [text for name, text in used.items() if name[0] == "!"],
    ]
    return TOKEN.sub(name_unnamed, "\n\n".join("\n".join(lines) for lines in sections if lines)) + "\n"


def source(canonical: Canonical, name: str) -> str:
    """Return the text that defines or declares a name."""
    module = canonical.module
    if name in module.functions:
        return module.function(name)
    if name in module.nodes:
        return f"{name} = {canonical.metadata.without_debug(name)}"
    keyword = "attributes " if name[0] == "#" else ""
    return module.declarations.get(name) or f"{keyword}{name} = {module.entities[name]}"


def closure(canonical: Canonical, roots: list[str]) -> dict[str, str]:
    """Return the text of the roots and of all that they use, by name."""
    module = canonical.module
    # Older versions of LLVM want unnamed types numbered without a gap.
    pending = roots + [name for name in module.entities if name[0] == "%" and name[1:].isdigit()]
    used: dict[str, str] = {}
    for name in pending:
        if name not in used and module.defines(name):
            if len(module.entities.get(name, "")) > MAX_VARIABLE_CHARACTERS:
                raise NoDetail(f"{name[:200]} is too large to copy")
            text = syntax.without_comments(syntax.without_debug_lines(source(canonical, name)))
            used[name] = syntax.DEBUG_ATTACHMENT.sub("", text)
            pending += dict.fromkeys(map(plain, TOKEN.findall(used[name])))
            pending += (node for _, node in canonical.settings.about.get(name, ()))
    return used


def name_unnamed(match: re.Match[str]) -> str:
    """Give an unnamed global a name.

    LLVM wants them numbered without a gap, and those that are left are not.
    """
    token = match[0]
    return f"@unnamed.{token[1:]}" if token[0] == "@" and token[1:].isdigit() else token
