"""Finds the Python packages that a checkout provides."""

from collections import defaultdict
from collections.abc import Iterable
from posixpath import basename, dirname, join

PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
LAYOUTS = ("src", "python")
# What lies under these is someone else's code, or a fake of it.
FOREIGN = {
    *("third_party", "third-party", "thirdparty", "3rdparty", "vendor", "_vendor", "vendored", "deps"),
    *("extern", "external", "externals", "site-packages", "node_modules"),
    *("test", "tests", "testdata", "examples", "docs"),
}
Providers = dict[str, list[str]]


def providers(files: Iterable[str], project: str) -> tuple[Providers, Providers]:
    """Return, for each top-level module name, the folders of the checkout that it can be imported from.

    The first mapping has the folders that are laid out for importing, and the second has any others. All
    paths are from the top of the checkout. The project's own folders hide those around it.
    """
    sources = [f for f in files if f.endswith((".py", *PROJECT_FILES)) and not _is_foreign(f, project)]
    packages = {dirname(file) for file in sources if basename(file) == "__init__.py"}
    declared = {dirname(file) for file in sources if basename(file) in PROJECT_FILES}
    roots = {
        join(base, layout).rstrip("/") for base in {"", project, *declared} for layout in ("", *LAYOUTS)
    } - (packages - declared)
    meant: dict[str, set[str]] = defaultdict(set)
    others: dict[str, set[str]] = defaultdict(set)
    for file in filter(lambda file: file.endswith(".py"), sources):
        parts = file.split("/")
        for depth, name in enumerate(parts):
            root = "/".join(parts[:depth])
            # A lone script is a module only in a project that can be installed.
            if root in roots and (depth < len(parts) - 1 or root in declared or dirname(root) in declared):
                meant[name.removesuffix(".py")].add(root)
    for package in packages:
        if dirname(package) not in packages and dirname(package) not in roots:
            others[basename(package)].add(dirname(package))
    return _nearest(meant, project), _nearest(others, project)


def _is_foreign(file: str, project: str) -> bool:
    return not FOREIGN.isdisjoint(file.removeprefix(f"{project}/").split("/")[:-1])


def _nearest(found: dict[str, set[str]], project: str) -> Providers:
    own = f"{project}/" if project else ""
    return {
        name: sorted({root for root in roots if f"{root}/".startswith(own)} or roots)
        for name, roots in found.items()
        if name.isidentifier()
    }
