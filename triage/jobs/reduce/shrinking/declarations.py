"""Guesses which declarations of a preprocessed C++ source its main file needs.

HIP's headers alone are tens of thousands of lines, and delta debugging would take hours over them. The guess
goes by names only, and like any other candidate it counts only if the compiler still fails on it.
"""

import re
from collections import defaultdict
from collections.abc import Iterator

from triage.jobs.reduce.shrinking.statements import LINE_MARKER, QUOTED, Outline, Statement

# namespace std __attribute__((visibility("default"))), extern "C" {
SCOPE = re.compile(r'\s*(?:(?:inline )?namespace\b[^=;]*|extern "C(?:\+\+)?"\s*)\{')
# threadIdx, __hip_size_t
NAME = re.compile(r"\b[A-Za-z_]\w*")
# What may stand before a declaration's name, once its brackets are folded to @: __attribute__@, template @
DECORATION = re.compile(r"\b(?:__attribute__|__declspec|alignas|decltype|template)\s*@|\[\[.*?\]\]")
# A pair of brackets with no other inside it: (int x), <class T = int>
INNERMOST = re.compile(r"\([^()]*\)|<[^<>(){};]*>")
# The name in "struct dim3 {", "float sinf@ {", "using ::abs;" and "int warpSize = 64"
DECLARED = re.compile(
    r"\b(operator)\b|\b(?:struct|class|union)\s+(\w+)\s*(?:@\s*)?(?:[;{]|:(?!:))"
    r"|(\w+)\s*(?:[;{=\[]|@\s*(?:[^\s:\w*&]|(?:const|noexcept|throw)\b))"
)
# The names in "typedef struct { int x; } int1, *ptr;" and "typedef void (*handler)(int);"
TYPEDEF_NAME = re.compile(r"(\w+)\s*(?:,[^{}()]*|\[\w*\]\s*|\)\s*\([^{}]*|__attribute__[^{};]*)?;\s*$")
# A in "enum { A = 1, B }"
ENUMERATOR = re.compile(r"[{,]\s*(\w+)")
# typedef int size_t; enum class Kind {
LISTING = re.compile(r"\s*(?:__extension__\s+)?(?P<typedef>typedef\s+)?(?P<enum>enum\b)?")
# The parameters of templates, which no declaration provides: "typename _Tp,"
PARAMETER = re.compile(r"\b(?:typename|class)(?:\.\.\.)? (\w+)\s*[,>=]")
KEYWORDS = {"operator", "struct", "class", "union", "enum", "void", "int", "const", "bool", "noexcept"}
HEAD_CHARACTERS = 2000


def _declared_names(code: str) -> set[str]:
    head, changes = code[:HEAD_CHARACTERS], 1
    while changes:
        head, changes = INNERMOST.subn("@", head)
    declared, listing = DECLARED.search(DECORATION.sub("", head)), LISTING.match(code)
    names = set(filter(None, declared.groups())) if declared else set()
    names.update(TYPEDEF_NAME.findall(code[-HEAD_CHARACTERS:]) if listing and listing["typedef"] else ())
    return names.union(ENUMERATOR.findall(code) if listing and listing["enum"] else ())


def _in_main_file(lines: list[str]) -> Iterator[bool]:
    main = current = None
    for line in lines:
        if marker := LINE_MARKER.match(line):
            current = marker["file"]
            main = main or current
        yield current == main


def needed_declarations(text: str) -> Iterator[str]:
    """Yield the source with only what the main file names, and then with the operators as well."""
    outline, lines = Outline(text, "c++"), text.split("\n")
    scopes: set[Statement] = set()
    declarations: dict[Statement, set[str]] = {}
    providers: dict[str, list[Statement]] = defaultdict(list)
    for statement in sorted(outline.statements):
        own = [line for line in lines[statement.start : statement.end] if not line.startswith("#")]
        if (statement.depth and outline.parents.get(statement) not in scopes) or not own:
            continue
        if SCOPE.match(code := "\n".join(own)):
            scopes.add(statement)
            continue
        code = QUOTED.sub("", code)
        declarations[statement] = set(NAME.findall(code)).difference(KEYWORDS, PARAMETER.findall(code))
        for name in _declared_names(code):
            providers[name].append(statement)
    is_main = list(_in_main_file(lines))
    roots = [each for each in declarations if is_main[each.end - 1]]
    for needed in (roots, [*roots, *providers["operator"]]):
        kept, unnamed = set(needed), dict(providers)
        for statement in needed:
            for name in declarations[statement]:
                more = set(unnamed.pop(name, ())) - kept
                kept |= more
                needed += more
        # An inline namespace may be opened again without saying so.
        kept |= {scope for scope in scopes if "inline" in lines[scope.start]}
        for statement in (inner := list(kept)):
            if (parent := outline.parents.get(statement)) and parent not in kept:
                kept.add(parent)
                inner.append(parent)
        yield outline.without({*declarations, *scopes} - kept) or ""
