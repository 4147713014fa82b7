"""A module of one kernel and what it reaches, without debug info, that llc compiles."""

import re
from collections.abc import Iterable

from triage.kernels.formats.llvm import syntax
from triage.kernels.formats.llvm.canonical import Canonical
from triage.kernels.formats.llvm.syntax import NAME, TOKEN, plain

# comdat, or comdat($_Z5scalePf)
COMDAT = re.compile(rf" comdat\b(?:\((\${NAME})\))?")


def standalone(canonical: Canonical, reached: Iterable[str]) -> str:
    module, settings = canonical.module, canonical.settings
    names = [name for name in reached if name[0] == "@"]
    texts = {name: without_debug(source(canonical, name)) for name in names}
    comdats = {match[1] or "$" + name[1:] for name in names for match in COMDAT.finditer(texts[name])}

    lists: dict[str, list[str]] = {}
    for list_name, node in settings.shared + [e for name in names for e in settings.about.get(name, ())]:
        lists.setdefault(list_name, []).append(node)
    named = [f"{name} = !{{{', '.join(nodes)}}}" for name, nodes in lists.items()]

    used = closure(canonical, [*texts.values(), *named])
    sections = [
        settings.lines,
        [used[name] for name in module.entities if name[0] == "%" and name in used],
        [f"{name} = {module.entities[name]}" for name in sorted(comdats) if name in module.entities],
        *([text] for text in texts.values()),
        [text for name, text in used.items() if name[0] == "#"],
        named,
        [text for name, text in used.items() if name[0] == "!"],
    ]
    return TOKEN.sub(name_unnamed, "\n\n".join("\n".join(lines) for lines in sections if lines)) + "\n"


def source(canonical: Canonical, name: str) -> str:
    module = canonical.module
    if name in module.functions:
        return module.function(name)
    if name in module.nodes:
        return f"{name} = {canonical.metadata.without_debug(name)}"
    keyword = "attributes " if name[0] == "#" else ""
    return module.declarations.get(name) or f"{keyword}{name} = {module.entities[name]}"


def without_debug(text: str) -> str:
    return syntax.DEBUG_ATTACHMENT.sub("", syntax.without_debug_lines(text))


def closure(canonical: Canonical, texts: list[str]) -> dict[str, str]:
    """The types, attribute groups and nodes that the texts use."""
    # Before LLVM 18, unnamed types must be numbered without a gap.
    unnamed = [name for name in canonical.module.entities if name[0] == "%" and name[1:].isdigit()]
    pending, used = [*texts, " ".join(unnamed)], {}
    for text in pending:
        for name in map(plain, TOKEN.findall(text)):
            if name[0] in "%#!" and name not in used and canonical.module.defines(name):
                used[name] = source(canonical, name)
                pending.append(used[name])
    return used


def name_unnamed(match: re.Match[str]) -> str:
    """Unnamed globals must be numbered in order, and those that are left no longer are."""
    token = match[0]
    return f"@unnamed.{token[1:]}" if token[0] == "@" and token[1:].isdigit() else token
