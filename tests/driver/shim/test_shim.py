import ast
import sys
from pathlib import Path

import pytest

from triage_bisect import shim
from triage_bisect.build.python.packages import providers


@pytest.mark.parametrize("file", sorted(Path(shim.__file__).parent.glob("*.py")), ids=lambda file: file.name)
def test_the_shim_needs_only_the_standard_library_of_python_3_8(file):
    nodes = list(ast.walk(ast.parse(file.read_text(), feature_version=(3, 8))))
    imported = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    imported += [node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level]
    foreign = {name.partition(".")[0] for name in imported} - sys.stdlib_module_names
    assert foreign == ({"pytest"} if file.stem == "pytest_plugin" else set())


MONOREPO = [
    *("a/setup.py", "a/python/dsl/__init__.py", "a/single.py"),
    *("b/pyproject.toml", "b/src/dsl/__init__.py", "b/tests/fakes/torch/__init__.py"),
    *("third_party/jinja2/setup.py", "third_party/jinja2/src/jinja2/__init__.py"),
    *("src/triton.py", "lib/odd/__init__.py", "lib/odd/inner/__init__.py"),
]


def test_which_packages_a_checkout_provides():
    meant, others = providers(MONOREPO, "")
    assert (meant["dsl"], meant["single"]) == (["a/python", "b/src"], ["a"])
    assert meant.keys().isdisjoint({"torch", "jinja2", "triton"})
    assert others == {"odd": ["lib"]}


@pytest.mark.parametrize(
    ("project", "name", "root"),
    [("b", "dsl", "b/src"), ("third_party/jinja2", "jinja2", "third_party/jinja2/src")],
)
def test_the_projects_own_package_comes_first(project, name, root):
    assert providers(MONOREPO, project)[0][name] == [root]
