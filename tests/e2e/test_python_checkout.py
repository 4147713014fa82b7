"""Python from the checkout under test wins over every other copy, or else there is a gap."""

import os
import venv
from pathlib import Path

import pytest

from tests.support.python_project import lowering
from tests.support.repository import Repository, gaps, statuses

EMIT = "import os, {0}\nopen(os.environ['TRIAGE_OUT'] + '/k.ll', 'w').write({0}.lower(1))\n"
BUILD = "python tools/emit.py"
# As setuptools and scikit-build-core install one.
EDITABLE_FINDER = """
import sys, importlib.util
class Finder:
    def find_spec(name, path=None, target=None):
        if name in FILES:
            return importlib.util.spec_from_file_location(name, FILES[name])
sys.meta_path.insert(0, Finder)
"""


class Project(Repository):
    """Two commits that differ in a kernel, and a virtual environment inside the working tree."""

    def __init__(self, path, layout="src", namespace=False):
        super().__init__(path)
        module = "dsl.core" if namespace else "dsl"
        self.package = {} if namespace else {"dsl/__init__.py": "from .core import lower\n"}
        files = {os.path.join(layout, name): text for name, text in self.package.items()}
        core = os.path.join(layout, "dsl/core.py")
        self.commit(files | {".gitignore": ".venv", "tools/emit.py": EMIT.format(module), core: lowering(0)})
        self.commit({core: lowering(1)})
        venv.create(self.path / ".venv", symlinks=True)
        (self.site,) = self.path.glob(".venv/lib/*/site-packages")

    def install(self, files):
        self.write({self.site / name: text for name, text in files.items()})

    def install_copy(self):
        self.install(self.package | {"dsl/core.py": lowering(1)})

    def compare(self, build=BUILD, *options, **env):
        env["PATH"] = f"{self.path}/.venv/bin{os.pathsep}{os.environ['PATH']}"
        return self.triage_json("compare", "HEAD~1", "HEAD", "--build", build, *options, env=env)

    def sees_the_change(self, *arguments, **env):
        status, document = self.compare(*arguments, **env)
        assert (status, statuses(document), document["gaps"]) == (1, {"k": "changed"}, [])
        return document


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "my dépôt")


@pytest.mark.parametrize(
    ("layout", "namespace"), [("", False), ("python", False), ("src", True), ("odd/place", False)]
)
def test_over_an_installed_copy(tmp_path, layout, namespace):
    project = Project(tmp_path / "project", layout, namespace)
    project.install_copy()
    project.sees_the_change()


def test_over_an_editable_path(project):
    project.install({"dsl.pth": f"{project.path}/src\n"})
    project.sees_the_change()


@pytest.mark.parametrize("clone", [False, True], ids=["working tree", "another clone"])
def test_over_an_editable_finder(project, tmp_path, clone):
    root = (Repository(tmp_path / "clone", project) if clone else project).path
    files = {"dsl": f"{root}/src/dsl/__init__.py", "dsl.core": f"{root}/src/dsl/core.py"}
    project.install({"finder.py": f"FILES = {files!r}{EDITABLE_FINDER}", "dsl.pth": "import finder\n"})
    project.sees_the_change()


def test_over_pythonpath_and_beside_an_existing_sitecustomize(project, tmp_path):
    # Not in site-packages, where Debian's own would hide it.
    (tmp_path / "custom").mkdir()
    (tmp_path / "custom/sitecustomize.py").write_text(
        "import sys\nif 'triage' not in sys.orig_argv: print('customised')"
    )
    document = project.sees_the_change(PYTHONPATH=f"{project.path}/src:{tmp_path}/custom")
    assert Path(document["new"]["log"]).read_text() == "customised\n"


@pytest.mark.parametrize("build", [f"PYTHONPATH=tools {BUILD}", "sh build.sh"])
def test_when_the_build_replaces_pythonpath(project, build):
    project.install_copy()
    project.git("reset", "--soft", "HEAD~1")
    project.write({"build.sh": f"PYTHONPATH=tools {BUILD}"})
    project.git("add", "build.sh")
    project.git("commit", "--message=Add a script", "build.sh")
    project.commit()
    project.sees_the_change(build, *(("--recipe", "triton") if build == "sh build.sh" else ()))


def test_a_library_is_not_mistaken_for_a_folder_of_its_name(tmp_path):
    project = Project(tmp_path / "project")
    namesakes = (
        "src/json/__init__.py",
        "src/lib/other.py",
        "third_party/x/lib/__init__.py",
        "a/lib/__init__.py",
    )
    project.install({"lib/__init__.py": "from . import other", "lib/other.py": "", "lib/more.py": ""})
    project.install_copy()
    project.write(dict.fromkeys(namesakes, "raise SystemExit(9)"))
    project.git("add", "--all")
    project.git("commit", "--amend", "--no-edit")
    project.sees_the_change(f"python -c 'import json, lib' && {BUILD}")


def test_a_module_that_only_the_working_tree_has_is_a_gap(project):
    project.write({"src/built.py": ""})
    status, document = project.compare(
        f"python -c 'import built' && {BUILD}", PYTHONPATH=f"{project.path}/src"
    )
    assert status == 2 and f"took built from {project.path}/src/built.py" in gaps(document, "kernels")[0]


def test_a_script_of_the_working_tree_is_a_gap_unless_no_commit_has_it(project):
    project.install_copy()
    status, document = project.compare(f"python '{project.path}/tools/emit.py'")
    assert status == 2 and "both sides ran the same code" in gaps(document, "kernels")[0]
    project.write({"untracked.py": EMIT.format("dsl")})
    project.sees_the_change(f"python '{project.path}/untracked.py'")


def test_an_isolated_python_is_a_gap(project):
    project.install_copy()
    status, document = project.compare("python -I tools/emit.py", "--recipe", "triton")
    assert status == 2 and "could not see what Python imported" in gaps(document, "kernels")[0]


def test_an_edit_to_a_compiler_outside_the_repository_gets_no_stale_build(project, tmp_path):
    compiler = tmp_path / "compiler.py"
    project.install({"compiler.pth": f"{tmp_path}\n"})
    project.install_copy()
    logs = []
    for version in ("1", "22"):
        compiler.write_text(f"print({version})")
        document = project.sees_the_change(f"python -c 'import compiler' && {BUILD}")
        logs.append(Path(document["new"]["log"]).read_text())
    assert logs == ["1\n", "22\n"]
