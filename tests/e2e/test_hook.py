"""--hook, with real pytest, xdist and unittest."""

import pytest

from tests.support.python_project import PYTEST, QUICK_PYTEST, by_scope, lowering
from tests.support.repository import Repository, gaps


@pytest.fixture
def repository(tmp_path):
    repository = Repository(tmp_path / "my dépôt")
    repository.write({"src/dsl/__init__.py": "from .core import lower\n", "src/dsl/core.py": lowering()})
    return repository


def compare(repository, build, *options, hook="dsl.core:lower", old="HEAD~1", env=QUICK_PYTEST):
    return repository.triage_json(
        "compare", old, "HEAD", "--all", "--hook", hook, "--build", build, *options, env=env
    )


TESTS = """
import multiprocessing, os, subprocess, sys, threading
import pytest
from dsl.core import lower

AT_IMPORT = lower(1)

@pytest.fixture(scope="module")
def shared():
    return lower(2)

@pytest.mark.parametrize("case", ["a/b", "é"])
def test_direct(case, shared):
    assert "define" in lower(VALUE if case == "é" else 3)

def test_subprocess():
    subprocess.run([sys.executable, "-c", "import dsl; dsl.lower(VALUE)"], env={}, check=True)

def test_pool():
    with multiprocessing.get_context("fork").Pool(2) as pool:
        pool.map(lower, [4, 4, 4])

def test_thread_with_no_environment(monkeypatch):
    monkeypatch.setattr(os, "environ", {})
    thread = threading.Thread(target=lower, args=[5])
    thread.start()
    thread.join()
    monkeypatch.undo()

def test_order():
    lower(VALUE), lower(15 - VALUE)
"""


@pytest.mark.parametrize("options", ["", "-p xdist -n 2"], ids=["plain", "xdist"])
def test_captures_are_keyed_by_test(repository, options):
    repository.commit({"tests/test_k.py": TESTS.replace("VALUE", "7")})
    repository.commit({"tests/test_k.py": TESTS.replace("VALUE", "8")})
    status, document = compare(repository, f"{PYTEST} {options}")
    assert (status, document["gaps"]) == (1, [])
    assert by_scope(document) == {
        None: "unchanged",
        "tests/test_k.py::shared": "unchanged",
        "tests/test_k.py::test_direct[a/b]": "unchanged",
        "tests/test_k.py::test_direct[\\xe9]": "changed",
        "tests/test_k.py::test_subprocess": "changed",
        "tests/test_k.py::test_pool": "unchanged",
        "tests/test_k.py::test_thread_with_no_environment": "unchanged",
        "tests/test_k.py::test_order": "changed",
    }


OWN_LOWER = """
import functools
from dsl import lower

@functools.lru_cache
def _lower(value):
    return lower(value + OFFSET)

EARLY = _lower(1)

def test_one():
    _lower.cache_clear()
    assert _lower(2)
"""


@pytest.mark.parametrize(
    ("hook", "options"),
    [
        ("test_k:_lower", ""),
        ("tests.test_k:_lower", "--import-mode=importlib"),
        ("tests/test_k.py:_lower", "--assert=plain"),
        ("test_*:_lower", "--import-mode=append"),
    ],
)
def test_a_function_of_a_test_module(repository, hook, options):
    repository.commit({"tests/test_k.py": OWN_LOWER.replace("OFFSET", "0")})
    repository.write({"tests/test_k.py": OWN_LOWER.replace("OFFSET", "1")})
    arguments = ("compare", "HEAD", "WORKTREE", "--hook", hook, "--run", f"{PYTEST} {options}")
    status, document = repository.triage_json(*arguments, env=QUICK_PYTEST)
    assert (status, by_scope(document)) == (1, {None: "changed", "tests/test_k.py::test_one": "changed"})


UNITTEST = """
import unittest, dsl

class Gemm(unittest.TestCase):
    @staticmethod
    def _lower(value):
        return dsl.lower(value).encode(), {}
    def test_a(self):
        self._lower(1)
    def test_b(self):
        self._lower(2)
        ENDING
"""


def test_unittest_and_a_method(repository):
    repository.commit({"test_k.py": UNITTEST.replace("ENDING", "")})
    repository.commit({"test_k.py": UNITTEST.replace("ENDING", "self.fail()").replace("(2)", "(3)")})
    status, document = compare(repository, "python -m unittest", hook="test_k:Gemm._lower")
    assert by_scope(document) == {"test_k.Gemm.test_a": "unchanged", "test_k.Gemm.test_b": "changed"}
    assert status == 2 and gaps(document, "kernels")[0].endswith("missing: test_k.Gemm.test_b")


TWO_TESTS = "import pytest, dsl\ndef test_a(): dsl.lower(1)\ndef test_b(): {}\n"


@pytest.mark.parametrize(
    ("body", "ending"), [("dsl.lower(None)", ""), ("assert 0", " || true"), ("import os; os._exit(0)", "")]
)
def test_a_test_that_fails_on_both_sides_is_a_gap(repository, body, ending):
    repository.commit({"test_k.py": TWO_TESTS.format(body)})
    status, document = compare(repository, PYTEST + ending, old="HEAD")
    assert (status, by_scope(document)) == (2, {"test_k.py::test_a": "unchanged"})
    assert gaps(document, "kernels") == [
        "both sides: 1 test failed, so kernels may be missing: test_k.py::test_b"
    ]


def test_a_test_that_one_side_skips_is_flagged(repository):
    repository.commit({"test_k.py": TWO_TESTS.format("dsl.lower(1)")})
    repository.commit({"test_k.py": TWO_TESTS.format("pytest.skip()")})
    status, document = compare(repository, PYTEST)
    assert (status, by_scope(document)["test_k.py::test_b"]) == (1, "removed")
    assert gaps(document, "detail") == ["new: 1 test skipped: test_k.py::test_b"]


@pytest.mark.parametrize(
    ("hook", "cause"),
    [
        ("dsl.core:lowr", "captured nothing: the build loaded no such function"),
        ("emit:never", "captured nothing: it returned no IR"),
        ("emit:number", "returned int, which is not IR text"),
        ("emit:prose", "no IR that triage reads: outside any test"),
    ],
)
def test_no_capture_is_a_gap_even_beside_other_kernels(repository, hook, cause):
    functions = "def never(): pass\ndef number(): return 1\ndef prose(): return 'text'\n"
    repository.commit({"emit.py": f"import dsl\n{functions}dsl.lower(1), number(), prose()"})
    status, document = compare(repository, "python emit.py", "--hook", hook, old="HEAD")
    assert (status, by_scope(document)) == (2, {None: "unchanged"})
    assert cause in gaps(document, "kernels")[0]


def test_saved_builds_keep_their_test_ids(repository, tmp_path):
    for name, value in (("old", 1), ("new", 2)):
        repository.commit({"test_k.py": TWO_TESTS.format(f"dsl.lower({value})")})
        options = ("--hook", "dsl:lower", "--build", PYTEST, "-o", tmp_path / f"{name}.zip")
        repository.triage(
            "build", "HEAD", *options, env=QUICK_PYTEST | {"TRIAGE_CACHE": str(tmp_path / name)}
        )
    status, document = repository.triage_json("diff", tmp_path / "old.zip", tmp_path / "new.zip")
    assert (status, by_scope(document)) == (1, {"test_k.py::test_b": "changed"})


# Stands for rocKE, with its module, functions and variables.
ROCKE = """
import os
def lower_kernel_to_llvm(value):
    assert os.environ["ROCKE_CPP_STRICT"] == "1" and os.environ["ROCKE_LLVM_FLAVOR"]
    if os.environ["ROCKE_BACKEND"] == "python":
        return _lower_kernel_to_llvm_python(value)
    return engine(value) if value == 2 else engine(value - 1)
"""
ROCKE_TESTS = """
from rocke.core.lower_llvm import lower_kernel_to_llvm
def test_agrees(): lower_kernel_to_llvm(1)
def test_differs(): lower_kernel_to_llvm(2)
"""


def test_two_engines_at_one_commit(tmp_path):
    repository = Repository(tmp_path / "monorepo")
    package = "rocke/platform/python/rocke"
    engines = lowering(0, "_lower_kernel_to_llvm_python") + lowering(1, "engine")
    files = {
        f"{package}/__init__.py": "",
        f"{package}/core/__init__.py": "",
        "rocke/platform/pyproject.toml": "",
    }
    repository.commit(files | {f"{package}/core/lower_llvm.py": engines + ROCKE, "t/test_k.py": ROCKE_TESTS})
    sides = ("--old-env", "ROCKE_BACKEND=python", "--new-env", "ROCKE_BACKEND=cpp")
    status, document = repository.triage_json(
        *("compare", "HEAD", *sides, "--all", "--recipe", "rocke", "--build", f"{PYTEST} t"),
        env=QUICK_PYTEST,
    )
    assert (status, document["gaps"], len(document["kernels"])) == (1, [], 2)
    assert by_scope(document) == {
        "t/test_k.py::test_agrees": "unchanged",
        "t/test_k.py::test_differs": "changed",
    }
