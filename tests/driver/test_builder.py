import errno
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.command import tool
from tests.repository import QUICK_COMPILE, quick_kernel
from triage_bisect import git, harvest
from triage_bisect.builder import Builder
from triage_bisect.cache import Cache
from triage_bisect.order import Order
from triage_bisect.settings import Settings
from triage_bisect.source import Sources
from triage_bisect.toolchain import portable_identity
from triage_bisect.workspace import PATH_LENGTH, Workspace

COPY = 'cp input "$TRIAGE_OUT"'


def no_gpu_code(path):
    return None


@pytest.fixture
def order(repository, cache):
    repository.commit({"input": "1"})

    def make(build=COPY, **settings):
        source = Sources(git.Repository.around(repository.path), cache.mirrors).worktree()
        return Order.of("test", source, Settings(build=build, **settings))

    return make


@pytest.fixture
def build(cache):
    def get(order, **options):
        with Builder(cache, no_gpu_code) as builder:
            return builder.build(order, **options)

    return get


def test_a_finished_build_is_reused_in_another_shell(order, build, monkeypatch):
    assert not build(order()).cached
    for name in ("PWD", "SHLVL", "TERM", "GITHUB_RUN_ID"):
        monkeypatch.setenv(name, "7")
    assert build(order(timeout=99)).cached
    assert not build(order(), rebuild=True).cached


def test_any_other_change_is_another_key(order, repository, monkeypatch, tmp_path):
    keys = [order().key, order(COPY + ";").key, order(env={"A": "1"}).key, order(arch=("gfx908",)).key]
    monkeypatch.setenv("ANY_VARIABLE", "1")
    keys.append(order().key)
    repository.write({"input": "2"})
    keys.append(order().key)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    for text in ("one", "other"):
        (tmp_path / "clang++").write_text(text)
        keys.append(order().key)
    assert len(set(keys)) == len(keys)


def test_an_outside_file_that_is_read_counts_and_one_that_is_written_does_not(order, build, tmp_path):
    for name in ("flags", "log"):
        (tmp_path / name).write_text("1")
    command = f"cat {tmp_path}/flags >> {tmp_path}/log"
    build(order(command))
    (tmp_path / "log").write_text("")
    assert build(order(command)).cached
    (tmp_path / "flags").write_text("22")
    assert not build(order(command)).cached


@pytest.mark.parametrize(
    ("command", "repeatable"),
    [
        ("echo 'a.hip:1:2: error: no'; exit 1", True),
        ("exit 1", False),
        ("echo \"a.hip:1:2: fatal error: 'outside.h' file not found\"; exit 1", False),
        (
            "echo 'a.hip:1:2: error: no'; echo 'clang: error: unable to execute command: Killed'; exit 1",
            False,
        ),
        ("echo 'a.hip:1:2: error: no'; kill -9 $$", False),
        ("echo 'a.hip:1:2: error: no'; sleep 600", False),
        ("echo 'cp: error writing k.o: No space left on device'", False),
    ],
)
def test_a_failure_is_reused_only_on_request_and_if_it_is_no_accident(order, build, command, repeatable):
    failing = order(command, timeout=1 if "sleep" in command else None)
    assert build(failing).manifest.failure
    assert build(failing, failures=True).cached == repeatable
    assert not build(failing).cached


def test_a_failed_run_is_never_reused(order, build):
    assert build(order(run="exit 4")).manifest.run_failure == "exited with status 4"
    assert not build(order(run="exit 4"), failures=True).cached


@pytest.mark.parametrize("damage", ["flip", "cut", "remove"])
@pytest.mark.parametrize("name", ["artifacts/out/input", "build.log", "triage-build.json", "checksums.json"])
def test_a_damaged_build_is_made_again(order, build, name, damage):
    noisy = order(f"{COPY}; echo warning")
    file = build(noisy).folder / name
    data = file.read_bytes()
    file.unlink()
    if damage != "remove":
        file.write_bytes(
            data[: len(data) // 2] if damage == "cut" else data.replace(data[-3:-2] or data, b"~")
        )
    again = build(noisy)
    assert not again.cached
    assert (again.folder / "artifacts/out/input").read_text() == "1"


def test_a_damaged_extra_is_not_served(order, build):
    built = build(order())
    built.add_extra("ir/0.ll", b"whole")
    built.extra("ir/0.ll").write_bytes(b"who")
    assert built.extra("ir/0.ll") is None


def test_a_disk_that_fills_while_storing_leaves_nothing(order, build, cache, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(harvest.shutil, "copyfile", full)
        build(order())
    assert list(cache.store.folder.iterdir()) == []
    assert not build(order()).cached


def test_the_least_recently_used_is_evicted_and_never_one_in_use(order, build, cache):
    orders = [order(f'head -c 100000 /dev/zero > "$TRIAGE_OUT/{name}"') for name in "abc"]
    for each in (*orders, orders[0]):
        build(each)
    Cache(cache.folder, 2 * 250_000).trim()
    assert [cache.store.find(each.key) is not None for each in orders] == [True, False, True]
    held = build(orders[2])
    (cache.folder / "mine.txt").touch()
    cache.clear()
    assert cache.store.builds() == [held.folder]
    assert (cache.folder / "mine.txt").exists()


def test_builders_at_once_share_one_build_of_a_key(order, build):
    orders = [order(f"sleep 0.5; {COPY}")] * 2 + [order(f"sleep 0.6; {COPY}")]
    with ThreadPoolExecutor(3) as pool:
        builds = list(pool.map(build, orders))
    assert sorted(each.cached for each in builds) == [False, False, True]
    assert all(each.manifest.artifacts == ["out/input"] for each in builds)


def test_the_workspace_of_a_cached_build_can_be_had_again(order, build, cache):
    making = order("cp input made")
    build(making)
    with Builder(cache, no_gpu_code) as builder:
        assert builder.build(making).cached
        made = builder.built_workspace(making).source / "made"
        assert made.read_text() == "1"
    assert not made.exists()


@pytest.mark.parametrize("name", ["c", "long" * 40, "caché folder"])
def test_workspaces_have_plain_paths_of_one_length(tmp_path, name):
    first, second = Workspace.claim(tmp_path / name), Workspace.claim(tmp_path / name)
    assert first.root != second.root
    assert len(bytes(first.root)) == len(bytes(second.root)) == PATH_LENGTH
    assert " " not in str(first.root)
    first.release()
    second.release()


def test_what_another_machine_needs_can_be_sent(order):
    sent = order(env={"A": "1"})
    assert pickle.loads(pickle.dumps((sent.source, sent.settings))) == (sent.source, sent.settings)
    identity = portable_identity(sent.settings)
    assert "clang version" in identity["version"]
    assert "ocml.bc" in identity


@pytest.mark.parametrize("step", ["make missing", "./bin/hipcc -c k.hip"])
def test_a_build_that_went_on_after_a_failure_is_never_reused(order, build, step):
    command = f"{step}; {COPY}"
    assert "a step failed" in build(order(command)).manifest.blind_spots[0]
    assert not build(order(command)).cached


def test_a_source_that_is_named_in_the_working_tree(order, build, repository):
    repository.commit({"k.cu": ""})
    spots = build(order(f"cp {repository.path}/k.cu $TRIAGE_OUT")).manifest.blind_spots
    assert "read k.cu from your working tree" in spots[0]


def test_a_response_file_that_changes_after_or_during_a_build(order, build, repository, tmp_path):
    flags = tmp_path / "flags"
    flags.write_text("-O1")
    repository.commit({"k.c": "", "build.sh": f"clang-19 @{flags} -c k.c\n[ -z $1 ] || echo -O3 > {flags}"})
    assert [build(order("sh build.sh")).cached for _ in range(2)] == [False, True]
    flags.write_text("-O2")
    assert not build(order("sh build.sh")).cached
    assert [build(order("sh build.sh edit")).cached for _ in range(2)] == [False, False]


def test_a_whole_build_or_extra_in_the_wrong_place_is_not_served(order, build):
    first, second = build(order()), build(order("true"))
    first.add_extra("ir/0.ll", b"first")
    shutil.copytree(first.folder, second.folder, dirs_exist_ok=True)
    assert second.extra("ir/0.ll") is None
    assert not build(order("true")).cached


def test_restoring_a_build_writes_through_no_link_of_the_checkout(order, build, repository, cache, tmp_path):
    (tmp_path / "outside").mkdir()
    (repository.path / "made").symlink_to(tmp_path / "outside")
    repository.commit({"k.hip": quick_kernel()})
    making = order(f"rm made; mkdir made; echo 1 > made/k.h; {QUICK_COMPILE} k.hip", ccache=False)
    with Builder(cache, no_gpu_code) as builder:
        assert (builder.restored_workspace(making, build(making)).source / "made/k.h").exists()
    assert not list((tmp_path / "outside").iterdir())


def test_a_lent_workspace_whose_shim_was_damaged_is_not_taken_back(order, cache):
    with Builder(cache, no_gpu_code) as builder:
        builder.build(order())
        with pytest.raises(KeyboardInterrupt), builder.lent_workspace(order()) as workspace:
            raise KeyboardInterrupt
    (workspace.scratch / "python/sitecustomize.py").write_text("")
    with Builder(cache, no_gpu_code) as builder:
        builder.take_back(order())
        assert not builder.has_built(order())


def test_the_headers_that_nvcc_reads(order, build, repository, tmp_path):
    header = tmp_path / "my $é#/value.h"
    header.parent.mkdir()
    header.write_text("#define VALUE 1\n")
    repository.commit({"k.cu": "#include <value.h>\n#include <own.h>\n", "own.h": ""})
    folders = {"CPLUS_INCLUDE_PATH": f"{header.parent}:{repository.path}"}
    compiling = order(f"{tool('nvcc')} -E k.cu -o k.ii", env=folders)
    assert "read own.h from your working tree" in build(compiling).manifest.blind_spots[0]
    assert build(compiling).cached
    header.write_text("#define VALUE 22\n")
    assert not build(compiling).cached
