import pickle

import pytest

from tests.support.command import tool
from tests.support.repository import QUICK_COMPILE, quick_kernel
from triage_bisect.build.builder import Builder
from triage_bisect.build.spec import BuildSpec
from triage_bisect.cache.workspace import PATH_LENGTH, Workspace
from triage_bisect.git import repository as git
from triage_bisect.git.source import Sources
from triage_bisect.model.settings import Settings
from triage_bisect.system.progress import Progress
from triage_bisect.toolchain.identity import portable_identity

COPY = 'cp input "$TRIAGE_OUT"'


def no_gpu_code(path):
    return None


@pytest.fixture
def spec(repository, cache):
    repository.commit({"input": "1"})

    def make(build=COPY, **settings):
        source = Sources(git.Repository.around(repository.path), cache.mirrors).worktree()
        return BuildSpec.of("test", source, Settings(build=build, **settings))

    return make


@pytest.fixture
def build(cache):
    def get(spec):
        with Builder(cache, no_gpu_code) as builder:
            return builder.build(spec)

    return get


class Said(Progress):
    def __init__(self):
        self.lines = []

    def step(self, text):
        self.lines.append(text)


def test_a_build_is_reused_only_within_its_run_and_verbose_says_why(spec, cache):
    for _ in range(2):
        with Builder(cache, no_gpu_code, said := Said(), verbose=True) as builder:
            assert builder.reuse(spec()) is None
            assert builder.build(spec()) is builder.reuse(spec())
        assert [line.split(":")[1] for line in said.lines if "reused" in line] == [" not reused", " reused"]


@pytest.mark.parametrize(("paths", "shared"), [(("k.hip", "k.h"), True), (("k.hip",), False)])
def test_paths_that_lack_what_a_compiler_read_share_no_build(spec, repository, cache, paths, shared):
    repository.commit({"k.hip": quick_kernel(before='#include "k.h"'), "k.h": ""})
    with Builder(cache, no_gpu_code) as builder:
        builder.build(spec(f"{QUICK_COMPILE} k.hip", paths=paths))
        repository.commit({"README": ""})
        assert bool(builder.reuse(spec(f"{QUICK_COMPILE} k.hip", paths=paths))) == shared


def test_any_other_change_is_another_key(spec, repository, monkeypatch, tmp_path):
    keys = [spec().key, spec(COPY + ";").key, spec(env={"A": "1"}).key, spec(arch=("gfx908",)).key]
    monkeypatch.setenv("ANY_VARIABLE", "1")
    keys.append(spec().key)
    repository.write({"input": "2"})
    keys.append(spec().key)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    for text in ("one", "other"):
        (tmp_path / "clang++").write_text(text)
        keys.append(spec().key)
    assert len(set(keys)) == len(keys)


@pytest.mark.parametrize("name", ["c", "long" * 40, "caché folder"])
def test_workspaces_have_plain_paths_of_one_length(tmp_path, name):
    first, second = Workspace.claim(tmp_path / name), Workspace.claim(tmp_path / name)
    assert first.root != second.root
    assert len(bytes(first.root)) == len(bytes(second.root)) == PATH_LENGTH
    assert " " not in str(first.root)
    first.release()
    second.release()


def test_what_another_machine_needs_can_be_sent(spec):
    tool("hipcc")
    sent = spec(env={"A": "1"})
    assert pickle.loads(pickle.dumps((sent.source, sent.settings))) == (sent.source, sent.settings)
    identity = portable_identity(sent.settings)
    assert "clang version" in identity["version"]
    assert "ocml.bc" in identity


@pytest.mark.parametrize("step", ["make missing", "./bin/hipcc -c k.hip"])
def test_a_build_that_went_on_after_a_failure_says_so(spec, build, step):
    command = f"{step}; {COPY}"
    assert "a step failed" in build(spec(command)).manifest.blind_spots[0]


def test_a_source_that_is_named_in_the_working_tree(spec, build, repository):
    repository.commit({"k.cu": ""})
    spots = build(spec(f"cp {repository.path}/k.cu $TRIAGE_OUT")).manifest.blind_spots
    assert "read k.cu from your working tree" in spots[0]


def test_restoring_a_build_writes_through_no_link_of_the_checkout(spec, build, repository, cache, tmp_path):
    (tmp_path / "outside").mkdir()
    (repository.path / "made").symlink_to(tmp_path / "outside")
    repository.commit({"k.hip": quick_kernel()})
    making = spec(f"rm made; mkdir made; echo 1 > made/k.h; {QUICK_COMPILE} k.hip", ccache=False)
    with Builder(cache, no_gpu_code) as builder:
        assert (builder.restored_workspace(making, build(making)).source / "made/k.h").exists()
    assert not list((tmp_path / "outside").iterdir())


def test_the_headers_that_nvcc_reads(spec, build, repository, tmp_path):
    header = tmp_path / "my $é#/value.h"
    header.parent.mkdir()
    header.write_text("#define VALUE 1\n")
    repository.commit({"k.cu": "#include <value.h>\n#include <own.h>\n", "own.h": ""})
    folders = {"CPLUS_INCLUDE_PATH": f"{header.parent}:{repository.path}"}
    compiling = spec(f"{tool('nvcc')} -E k.cu -o k.ii", env=folders)
    assert "read own.h from your working tree" in build(compiling).manifest.blind_spots[0]
