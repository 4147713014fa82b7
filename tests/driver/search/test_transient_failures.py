"""What the machine did to a build or a test is never remembered as the commit's doing."""

import errno
import os
import shutil
from contextlib import suppress
from functools import partial

import pytest
from msgspec.structs import replace

from triage_bisect.build.builder import Builder
from triage_bisect.build.spec import BuildSpec
from triage_bisect.git import repository as git
from triage_bisect.git.checkout import check_out
from triage_bisect.git.source import Sources
from triage_bisect.model.settings import Settings
from triage_bisect.search import user_test
from triage_bisect.search.journal import Journal
from triage_bisect.search.trial import Trial
from triage_bisect.search.trial_pool import LocalRunner, TrialPool
from triage_bisect.system.errors import DriverError

# Each goes wrong for as long as $FAULT is there.
KILLED_CHILD = "test ! -e $FAULT || sh -c 'kill -9 $$'"
KILLED = "test ! -e $FAULT || kill -TERM $$"
TOO_LARGE = "test ! -e $FAULT || sh -c 'ulimit -f 1; head -c 9999 /dev/zero > $TRIAGE_OUT/k'"
FULL = "test ! -e $FAULT || /bin/echo x > /dev/full"


@pytest.fixture
def fault(tmp_path, monkeypatch):
    monkeypatch.setenv("FAULT", str(tmp_path / "fault"))
    (tmp_path / "fault").touch()
    return tmp_path / "fault"


@pytest.fixture
def source(repository, cache):
    repository.commit({"input": "1\n"})
    return Sources(git.Repository.around(repository.path), cache.mirrors).at("HEAD")


@pytest.fixture
def step(source, cache):
    """One step of a search that is then interrupted, so that the next call resumes it."""

    def take(build="true", test=None, expect=None):
        trial = Trial(
            BuildSpec.of("c", source, Settings(build=build)), test and user_test.TestCommand(test, expect)
        )
        journal = Journal(cache.searches / "search")
        with (
            suppress(KeyboardInterrupt),
            TrialPool(1, partial(Builder, cache, no_gpu_code), journal, LocalRunner()) as rounds,
        ):
            (result,) = rounds.run([trial])
            raise KeyboardInterrupt
        return result

    return take


def no_gpu_code(path):
    return None


def outcomes(result):
    return [run.description for run in result.runs]


@pytest.mark.parametrize("ending", ["", "; true"])
@pytest.mark.parametrize("command", [KILLED_CHILD, TOO_LARGE])
def test_a_build_that_was_cut_short_says_so_and_is_made_again(step, fault, command, ending):
    manifest = step(command + ending).build.manifest
    assert manifest.failure or "a step failed" in manifest.blind_spots[0]
    fault.unlink()
    again = step(command + ending)
    assert (again.cached, again.build.manifest.failure, again.build.manifest.blind_spots) == (False, None, [])


def test_only_the_verdict_of_a_test_is_resumed(step):
    assert [step(test="true").cached for _ in range(2)] == [False, True]
    assert [step().cached for _ in range(2)] == [False, False]


def test_one_kill_gives_no_verdict(step, fault):
    once = "test ! -e $FAULT || { rm $FAULT; kill -9 $$; }"
    assert step(once).build.manifest.failure is None
    fault.touch()
    assert outcomes(step(test=once)) == ["passed"]


@pytest.mark.parametrize("test", [KILLED_CHILD, KILLED, TOO_LARGE, "test ! -e $FAULT || not-installed-yet"])
def test_a_test_that_was_cut_short_runs_again(step, fault, test):
    assert outcomes(step(test=test)) != ["passed"]
    fault.unlink()
    assert outcomes(step(test=test)) == ["passed"]


def test_a_full_disk_in_a_test_stops_the_search_unless_it_is_sought(step, fault):
    with pytest.raises(DriverError, match="testing c ran out of disk space"):
        step(test=FULL)
    assert outcomes(step(test=FULL, expect="No space")) == ["failed (status 1)"]


@pytest.mark.parametrize("spelling", ["'{home}/my é/t.sh'", "~/my\\ é/t.sh", '"$HOME/my é/t.sh"'])
def test_an_outside_script_counts_however_it_is_spelled(step, tmp_path, monkeypatch, spelling):
    monkeypatch.setenv("HOME", str(tmp_path))
    command, script = f"sh {spelling.format(home=tmp_path)}", tmp_path / "my é/t.sh"
    script.parent.mkdir()
    assert outcomes(step(test=command)) != ["passed"]
    for text in ("echo 1", "echo 22"):
        script.write_text(text)
        assert step(test=command).runs[0].tail.strip() == text[5:]
        assert (step(command).build.folder / "build.log").read_text().strip() == text[5:]


@pytest.mark.parametrize("damage", [lambda data: data[:-30], lambda data: data.replace(b":0,", b":1,")])
def test_a_damaged_result_is_not_resumed(step, cache, damage):
    step(test="true")
    (file,) = cache.searches.glob("*/*.zip")
    file.write_bytes(damage(file.read_bytes()))
    result = step(test="true")
    assert (result.cached, outcomes(result)) == (False, ["passed"])


def test_a_search_that_is_still_running_is_not_resumed(step, cache):
    step(test="true")
    running = Journal(cache.searches / "search")
    assert not step(test="true").cached
    running.close(finished=True)


@pytest.mark.parametrize(
    ("fails", "error"),
    [
        ("echo 'error: No space left on device' >&2; exit 128", errno.ENOSPC),
        ("kill -9 $$", errno.EINTR),
    ],
)
def test_an_accident_is_not_a_patch_that_does_not_fit(source, tmp_path, monkeypatch, fails, error):
    wrapper = tmp_path / "git"
    wrapper.write_text(
        f'#!/bin/sh\ncase "$*" in *" apply "*) {fails};; esac\nexec {shutil.which("git")} "$@"'
    )
    wrapper.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    patched = replace(source, patches=(b"--- a/input\n+++ b/input\n@@ -1 +1 @@\n-1\n+2\n",))
    with pytest.raises(OSError, match=f"Errno {error}"):
        check_out(patched, tmp_path / "out")
