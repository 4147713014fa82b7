"""Wherever `git checkout` works for the user, the private checkout must give the same files."""

import shutil

import pytest

from tests.driver.git.test_source import files, sources
from tests.support.command import run, tool
from tests.support.repository import Repository
from triage_bisect.git.checkout import check_out
from triage_bisect.git.packs import Packer, received
from triage_bisect.git.source import renamed_files


def on_a_worker(source, folder):
    (folder / "packer").mkdir()
    return files(
        received(source, *Packer(folder / "packer").packs(source), folder / "theirs"), folder / "worker"
    )


@pytest.fixture
def sparse(repository, tmp_path):
    """A partial, sparse clone of projects/a, whose remote is not called origin."""
    library = Repository(tmp_path / "library")
    library.commit({"lib.h": "1"})
    repository.git("config", "uploadpack.allowFilter", "true")
    repository.add_submodule(library, "projects/b/lib")
    repository.commit({"projects/a/k": "first\n" * 9, "projects/b/big": "1" * 99})
    repository.commit({"projects/a/k": None, "projects/a/m": "first\n" * 9 + "2\n"})
    repository.commit({"projects/b/big": None, "projects/b/bigger": "2" * 99})
    clone = Repository(tmp_path / "clone", repository, "--filter=blob:none", "--sparse", "--origin=upstream")
    clone.git("sparse-checkout", "set", "--sparse-index", "projects/a")
    return clone


def test_a_sparse_clone_downloads_only_what_it_checks_out_and_only_once(sparse, repository, tmp_path):
    index = (sparse.path / ".git/index").read_bytes()
    sparse.git("config", "remote.upstream.url", "short:repository")
    sparse.git("config", f"url.{tmp_path.as_uri()}/.insteadOf", "short:")
    old = {"projects/a/k": "first\n" * 9}
    assert files(sources(sparse).at("HEAD~2"), tmp_path / "out") == old
    shutil.rmtree(repository.path)
    assert files(sources(sparse).at("HEAD~2"), tmp_path / "out") == old
    assert run("git", "status", "--short", cwd=tmp_path / "out") == ""
    assert on_a_worker(sources(sparse).at("HEAD~2"), tmp_path) == old
    moved = renamed_files(
        sources(sparse).at("HEAD~2"), sources(sparse).worktree(), {"projects/a/k", "projects/a/m"}
    )
    assert moved == {"projects/a/k": "projects/a/m"}
    assert (sparse.path / ".git/index").read_bytes() == index


def test_the_working_tree_of_a_sparse_clone_needs_no_remote(sparse, repository, tmp_path):
    shutil.rmtree(repository.path)
    sparse.write({"projects/a/m": "edited"})
    source = sources(sparse).worktree()
    assert (files(source, tmp_path / "out"), source.all_missing()) == ({"projects/a/m": "edited"}, {})


def test_an_lfs_object_that_is_not_local_yet(repository, tmp_path):
    tool("git-lfs")
    repository.git("lfs", "install", "--local")
    repository.git("lfs", "track", "*.hsaco")
    old = repository.commit({"k.hsaco": "old"})
    repository.commit({"k.hsaco": "new"})
    clone = Repository(tmp_path / "clone", repository, "--no-checkout")
    clone.git("lfs", "install", "--local")
    assert on_a_worker(sources(clone).at(old), tmp_path) == {"k.hsaco": "old"}
    assert files(sources(clone).at("HEAD"), tmp_path / "out") == {"k.hsaco": "new"}


def test_a_replaced_commit_has_the_tree_of_its_replacement(repository, tmp_path):
    first, second = repository.commit({"a": "1"}, "First"), repository.commit({"a": "2"}, "Second")
    repository.git("checkout", "--quiet", "--orphan", "other")
    repository.git("replace", second, repository.commit({"a": "3"}, "Third"))
    assert files(sources(repository).at(first), tmp_path / "out") == {"a": "1"}
    assert files(sources(repository).at(second), tmp_path / "out") == {"a": "3"}
    assert run("git", "log", "-1", "--format=%s", cwd=tmp_path / "out") == "Third\n"
    assert on_a_worker(sources(repository).at(second), tmp_path) == {"a": "3"}


def test_attributes_and_line_endings_that_are_set_in_the_git_folder(repository, tmp_path):
    commit = repository.commit({"a": "x\n", "b": "y\n"})
    repository.write({".git/info/attributes": "a filter=upper -text\n"})
    repository.git("config", "filter.upper.smudge", "tr a-z A-Z")
    repository.git("config", "filter.upper.clean", "tr A-Z a-z")
    repository.git("config", "core.autocrlf", "true")
    check_out(sources(repository).at(commit), tmp_path / "out")
    on_a_worker(sources(repository).at(commit), tmp_path)
    for folder in ("out", "worker"):
        assert [(tmp_path / folder / name).read_bytes() for name in "ab"] == [b"X\n", b"y\r\n"]
    assert run("git", "status", "--short", cwd=tmp_path / "out") == ""


def test_a_sha256_submodule_that_was_never_set_up(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_DEFAULT_HASH", "sha256")
    library, origin = Repository(tmp_path / "library"), Repository(tmp_path / "origin")
    library.commit({"lib.h": "1"})
    origin.add_submodule(library, "lib")
    origin.git("config", "--file", ".gitmodules", "submodule.lib.url", "short:library")
    origin.commit()
    clone = Repository(tmp_path / "clone", origin)
    clone.git("config", f"url.{tmp_path.as_uri()}/.insteadOf", "short:")
    monkeypatch.delenv("GIT_DEFAULT_HASH")
    assert files(sources(clone).at("HEAD"), tmp_path / "out") == {"lib/lib.h": "1"}
