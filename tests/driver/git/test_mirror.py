"""A mirror that was damaged is mended or fetched again."""

import pytest

from triage_bisect.git.submodules import fetch


@pytest.mark.parametrize("damage", ["cut", "empty", "remove"])
def test_each_file_is_damaged_in_turn(repository, cache, damage):
    commit, url = repository.commit({"a": "whole"}), repository.path.as_uri()
    fetch(url, commit, cache.mirrors)
    for pattern in ("*/HEAD", "*/config", "*/objects/*/*", "*/refs/kept/*", "*.seal"):
        for file in list(cache.mirrors.glob(pattern)):
            data = file.read_bytes()
            file.unlink()
            if damage != "remove":
                file.write_bytes(data[: len(data) // 2] if damage == "cut" else b"")
        assert fetch(url, commit, cache.mirrors).git("show", f"{commit}:a") == "whole", pattern


def test_the_locks_of_a_killed_git_are_dropped(repository, cache):
    fetch(repository.path.as_uri(), repository.commit({"a": "1"}), cache.mirrors)
    next(cache.mirrors.glob("*/config")).with_suffix(".lock").touch()
    assert fetch(repository.path.as_uri(), repository.commit({"a": "2"}), cache.mirrors)


def test_a_broken_mirror_inside_a_repository_leaves_that_alone(repository):
    mirrors, url = repository.path / "cache", repository.path.as_uri()
    commit = repository.commit({"a": "1"})
    settings = (repository.path / ".git/config").read_bytes()
    fetch(url, commit, mirrors)
    next(mirrors.glob("*/HEAD")).write_text("damaged")
    assert fetch(url, commit, mirrors)
    assert (repository.path / ".git/config").read_bytes() == settings
