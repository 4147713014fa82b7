import shutil

import pytest
from msgspec.structs import replace

from tests.support.command import run
from tests.support.repository import Repository
from triage_bisect.git import repository as git
from triage_bisect.git.checkout import check_out
from triage_bisect.git.source import Edit, Sources, renamed_files
from triage_bisect.git.submodules import relative_url
from triage_bisect.system.errors import DriverError


def sources(repository, skipped=()):
    return Sources(git.Repository.around(repository.path), repository.path.parent / "mirrors", skipped)


def files(source, folder):
    check_out(source, folder)
    paths = (path for path in folder.rglob("*") if path.is_file() and ".git" not in path.parts)
    return {str(path.relative_to(folder)): path.read_text() for path in paths if path.name[0] != "."}


@pytest.fixture
def library(tmp_path, repository):
    """A submodule, two deep."""
    inner, library = Repository(tmp_path / "inner"), Repository(tmp_path / "library")
    inner.commit({"deep.h": "deep"})
    library.commit({"lib.h": "1"})
    library.add_submodule(inner, "inner")
    repository.add_submodule(library, "third party/lib")
    return library


def test_worktree_has_every_kind_of_edit(repository, tmp_path):
    names = ("edited", "deleted", "becomes folder", "hidden", "unstaged")
    repository.commit({".gitignore": "ignored", "folder/file": "1"} | dict.fromkeys(names, "1"))
    repository.git("update-index", "--assume-unchanged", "hidden")
    repository.git("rm", "--cached", "unstaged")
    repository.write({"edited": "2", "deleted": None, "becomes folder": None, "hidden": "2", "ignored": "x"})
    shutil.rmtree(repository.path / "folder")
    large = "x" * (2 << 20)
    repository.write({"becomes folder/é": "3", "folder": "4", "run.sh": "#!/bin/sh", "large": large})
    (repository.path / "link").symlink_to("edited")
    assert files(sources(repository).worktree(), tmp_path / "out") == {
        "edited": "2",
        "hidden": "2",
        "unstaged": "1",
        "becomes folder/é": "3",
        "folder": "4",
        "run.sh": "#!/bin/sh",
        "link": "2",
        "large": large,
    }
    assert run(tmp_path / "out/run.sh") == ""


def test_identity_follows_the_commit_unless_paths_are_given(repository):
    first = repository.commit({"src/a": "1", "README": "1"})
    same, documented, changed = (repository.commit(f) for f in ({}, {"README": "2"}, {"src/a": "2"}))
    at = sources(repository).at
    assert at(first).identity() != at(same).identity()
    assert at(first).identity(["src/"]) == at(documented).identity(["src/"]) != at(changed).identity(["src/"])
    assert sources(repository).worktree().identity() == at(changed).identity()


def test_a_checkout_can_describe_itself(repository, tmp_path):
    commit = repository.commit({"a": "1"})
    repository.git("tag", "-a", "v1", "-m", "v1")
    check_out(sources(repository).at(commit), tmp_path / "out")
    assert run("git", "describe", "--dirty", cwd=tmp_path / "out") == "v1\n"


def test_submodules_at_any_depth_are_fetched_if_need_be(repository, library, tmp_path):
    source = sources(repository).at("HEAD")
    assert files(source, tmp_path / "out") == {
        "third party/lib/lib.h": "1",
        "third party/lib/inner/deep.h": "deep",
    }
    assert not (repository.path / "third party/lib/inner/deep.h").exists()


def test_a_submodule_can_be_pinned_skipped_or_edited(repository, library, tmp_path):
    pinned = sources(repository).at("HEAD", {"third party/lib": library.commit({"lib.h": "2"})})
    assert files(pinned, tmp_path / "pinned")["third party/lib/lib.h"] == "2"
    assert pinned.identity() != sources(repository).at("HEAD").identity()
    assert files(sources(repository, ["third party/lib"]).at("HEAD"), tmp_path / "skipped") == {}
    repository.write({"third party/lib/lib.h": "3"})
    assert files(sources(repository).worktree(), tmp_path / "edited")["third party/lib/lib.h"] == "3"


def test_a_removed_submodule_is_still_found_in_the_git_folder(repository, library, tmp_path):
    old = repository.git("rev-parse", "HEAD")
    repository.git("rm", "-q", "third party/lib")
    repository.commit()
    shutil.rmtree(library.path)
    assert files(sources(repository).at(old), tmp_path / "out")["third party/lib/lib.h"] == "1"


def test_a_submodule_commit_that_is_nowhere_is_named(repository, library):
    with pytest.raises(DriverError, match="submodule third party/lib lacks commit 1111"):
        sources(repository).at("HEAD", {"third party/lib": "1" * 40})


def test_a_partial_clone_is_filled_in(repository, tmp_path):
    old = repository.commit({"a": "1"})
    repository.commit({"a": "2"})
    repository.git("config", "uploadpack.allowFilter", "true")
    clone = Repository(tmp_path / "clone", repository, "--filter=blob:none")
    assert files(sources(clone).at(old), tmp_path / "out") == {"a": "1"}


def test_patches_apply_where_they_fit_and_edits_override(repository, tmp_path):
    old, new = repository.commit({"a": "1\n", "pin": "x"}), repository.commit({"a": "2\n"})
    patch = (repository.git("diff", old, new) + "\n").encode()
    other = repository.commit({"a": "3\n"})
    for commit, expected in ((old, "2\n"), (other, "3\n")):
        plain = sources(repository).at(commit)
        source = replace(plain, patches=(patch,), edits=(Edit(path="pin", content=b"y"),))
        assert files(source, tmp_path / commit) == {"a": expected, "pin": "y"}
        assert source.identity() != plain.identity()


def test_renames_committed_or_not(repository):
    old = repository.commit({"a": "first\n" * 9, "x": "second\n" * 9})
    repository.commit({"a": None, "b": "first\n" * 9})
    repository.write({"x": None, "y": "second\n" * 9})
    assert renamed_files(sources(repository).at(old), sources(repository).worktree(), {"a", "b"}) == {
        "a": "b",
        "x": "y",
    }


@pytest.mark.parametrize(
    ("base", "expected"),
    [
        ("https://example.invalid/team/app.git", "https://example.invalid/team/lib.git"),
        ("git@example.invalid:team/app", "git@example.invalid:team/lib.git"),
        ("file:///code/app/", "file:///code/lib.git"),
        ("/code/app", "/code/lib.git"),
    ],
)
def test_relative_submodule_addresses(base, expected):
    assert relative_url(base, "../lib.git") == expected


def test_the_repositorys_own_filters_apply(repository, tmp_path):
    commit = repository.commit({".gitattributes": "a filter=upper\nb filter=broken", "a": "x", "b": "y"})
    repository.git("config", "filter.upper.smudge", "tr a-z A-Z")
    repository.git("config", "filter.broken.smudge", "false")
    assert files(sources(repository).at(commit), tmp_path / "out") == {"a": "X", "b": "y"}
    repository.git("config", "filter.broken.required", "true")
    with pytest.raises(DriverError, match="cannot check out"):
        check_out(sources(repository).at(commit), tmp_path / "out")


def test_a_submodule_commit_that_only_a_linked_worktree_has(repository, library, tmp_path):
    linked, path = tmp_path / "linked", "third party/lib"
    repository.git("worktree", "add", "--quiet", linked)
    repository.git("-C", linked, "submodule", "--quiet", "update", "--init")
    (linked / path / "lib.h").write_text("2")
    for folder in (linked / path, linked):
        repository.git("-C", folder, "commit", "--quiet", "--all", "--message", "Change")
    assert files(sources(repository).at("linked"), tmp_path / "out")[f"{path}/lib.h"] == "2"


@pytest.mark.parametrize(("revision", "advice"), [("HEAD", "no commits yet"), ("worktree", "in capitals")])
def test_an_unknown_revision_gets_advice(repository, revision, advice):
    with pytest.raises(DriverError, match=advice):
        sources(repository).at(revision)


def test_a_submodule_behind_a_link_in_the_working_tree_is_left_alone(repository, library, tmp_path):
    shared = Repository(tmp_path / "shared/lib", library)
    shared.write({"precious": "work"})
    shared.git("add", "precious")
    before = shared.git("status", "--short"), shared.git("branch")
    shutil.rmtree(repository.path / "third party")
    (repository.path / "third party").symlink_to(shared.path.parent)
    check_out(sources(repository).worktree(), tmp_path / "out")
    assert (shared.git("status", "--short"), shared.git("branch")) == before
