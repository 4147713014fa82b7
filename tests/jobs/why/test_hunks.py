import pytest

from tests.support.repository import Repository
from triage.jobs.builds.file_edits import SourceDifference
from triage.jobs.project.project import BuildOptions, Project
from triage.jobs.why.hunks import Patch, single_edits

GAP = "".join(f"// line {number}\n" for number in range(8))


@pytest.fixture
def patch_between(tmp_path):
    def make(old, new, renames=None):
        repository = Repository(tmp_path / "project")
        commits = repository.commit(old), repository.commit(new)
        project = Project.open(BuildOptions(start=repository.path))
        difference = SourceDifference(*map(project.source, commits), renames)
        return Patch(difference, difference.paths)

    return make


def test_any_subset_of_hunks_gives_the_exact_bytes(patch_between):
    old = f"a\r\n{GAP}b\r\nkept\r\nc".encode()
    patch = patch_between(
        {"k": old, "gone": "x"},
        {"k": old.replace(b"a\r", b"A\r").replace(b"b\r", b"B\r") + b"\xff", "gone": None, "new": "y"},
    )
    removal, first, second, addition = patch.hunks
    assert patch.files([]) == {"k": old, "gone": b"x", "new": None}
    assert patch.files(patch.hunks) == {}
    assert patch.files([removal, first, addition]) == {"k": old.replace(b"a\r", b"A\r")}
    assert patch.files([removal, addition, single_edits([second])[1]]) == {"k": old + b"\xff"}


def test_a_moved_file_has_its_own_hunks_and_stays_under_both_names(patch_between):
    patch = patch_between({"a.h": f"1\n{GAP}"}, {"a.h": None, "b.h": f"0\n2\n{GAP}"}, {"a.h": "b.h"})
    assert patch.files([]) == dict.fromkeys(["a.h", "b.h"], f"1\n{GAP}".encode())
    assert [patch.on_new_side("a.h", line) for line in (1, 2)] == [("b.h", 1), ("b.h", 3)]


def test_the_hunks_of_a_rename_form_one_cluster(patch_between):
    old = {"a.h": f"int size;\n{GAP}int other = 1;\n", "k.hip": "use(size);\n"}
    new = {"a.h": f"int count;\n{GAP}int other = 2; // count\n", "k.hip": "use(count);\n"}
    clusters = patch_between(old, new).clusters()
    assert sorted([hunk.path for hunk in cluster] for cluster in clusters) == [["a.h"], ["a.h", "k.hip"]]


def test_a_secret_in_a_hunk_is_redacted(patch_between):
    patch = patch_between({"k": "int a;\n"}, {"k": 'const char* api_token = "hf_Zq81kLm02PxYtR7vBn45";\n'})
    (hunk,) = patch.described(patch.hunks)
    assert "api_token" in hunk.diff and "Zq81" not in hunk.diff
