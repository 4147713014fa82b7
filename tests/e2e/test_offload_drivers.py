"""Each job, under clang's old offload driver, its new one, and clang 23, where the new one is the default."""

import shutil

import pytest

from tests.support.command import triage_json
from tests.support.repository import DRIVERS, QUICK_FLAGS, Repository, gaps, quick_kernel, statuses

pytestmark = pytest.mark.parametrize("driver", DRIVERS)
BODY = "\n#ifdef __gfx942__\n*p = {};\n#else\n*p = 0;\n#endif\n"


@pytest.fixture
def repository(tmp_path):
    """The middle one of three commits edits code that only one of two targets compiles."""
    repository = Repository(tmp_path / "repository")
    repository.commit({"k.hip": quick_kernel(body=BODY.format(1))})
    repository.commit({"k.hip": quick_kernel(body=BODY.format(2))}, "Store two")
    repository.commit({"README": "text"})
    return repository


def build_command(driver, called="by name", flags=""):
    program, _, options = DRIVERS[driver].partition(" ")
    path = shutil.which(program)
    folder, _, name = path.rpartition("/")
    command = f"{path if called == 'by path' else name} {options} {QUICK_FLAGS} --offload-arch=gfx942"
    return ("--build", f"{command} {flags} -c k.hip", "--env", f"PATH={folder}:/usr/bin:/bin")


def assert_only_gfx942_changed(status, document, stages=("llvm", "isa")):
    assert (status, gaps(document, "kernels"), gaps(document, "detail")) == (1, [], [])
    assert (statuses(document), document["summary"]["unchanged"]) == ({"k": "changed"}, 1)
    (row,) = document["kernels"]
    assert (row["target"], tuple(stage["name"] for stage in row["stages"])) == ("gfx942", stages)
    assert "+  store i32 2" in row["stages"][0]["diff"]


@pytest.mark.parametrize("called", ["by name", "by path"])
def test_compare(repository, driver, called):
    result = repository.triage_json("compare", "HEAD~2", "HEAD", *build_command(driver, called))
    assert_only_gfx942_changed(*result)


def test_saved_builds(repository, driver, tmp_path):
    for revision, name in (("HEAD~2", "old.zip"), ("HEAD", "new.zip")):
        done = repository.triage("build", revision, "-o", tmp_path / name, *build_command(driver))
        assert done.returncode == 0, done.stderr
    assert_only_gfx942_changed(*triage_json("diff", tmp_path / "old.zip", tmp_path / "new.zip"))


def test_bisect(repository, driver):
    _, document = repository.triage_json("bisect", "HEAD~2", "HEAD", *build_command(driver))
    assert document["culprit"] == repository.git("rev-parse", "HEAD~1")
