"""ccache must hit across revisions, and never for another compiler, flag, variable or header."""

import os
import shutil

import pytest

from tests.support.command import run, tool
from tests.support.repository import QUICK_COMPILE, QUICK_FLAGS, Repository, quick_kernel, statuses

DRIVERS = [QUICK_COMPILE, f"clang++-22 {QUICK_FLAGS} --offload-arch=gfx942 --offload-new-driver -c"]
SOURCE = quick_kernel(body="*p = VALUE;", before="#ifndef VALUE\n#define VALUE 1\n#endif")
DEVICE_ONLY = quick_kernel(
    body="*p = VALUE;",
    before='#ifdef __HIP_DEVICE_COMPILE__\n#include "value.h"\n#else\n#define VALUE 0\n#endif',
)


@pytest.fixture
def repository(tmp_path, monkeypatch):
    monkeypatch.setenv("TRIAGE_CACHE", str(tmp_path / "cache"))
    return Repository(tmp_path / "repository")


def compare(repository, build, *options, old="HEAD~1", **more):
    status, document = repository.triage_json(
        "compare", old, "HEAD", "--no-ir", "--build", build, *options, **more
    )
    assert status != 2, document["gaps"]
    return document


def hits(tmp_path):
    report = run(
        "ccache",
        "--print-stats",
        env=os.environ | {"CCACHE_DIR": str(tmp_path / "cache/triage-cache/ccache")},
    )
    counts = dict(line.split() for line in report.splitlines())
    return int(counts["direct_cache_hit"]), int(counts["preprocessed_cache_hit"])


@pytest.mark.parametrize("driver", DRIVERS)
def test_it_hits_across_revisions_with_debug_info_and_repeats_warnings(repository, tmp_path, driver):
    repository.commit({"a.hip": quick_kernel(before="void f() { int unused; }"), "README": "1"})
    repository.commit({"README": "2"})
    users = {"CCACHE_DIR": str(tmp_path / "users"), "CCACHE_DEPEND": "1"}
    document = compare(repository, f"{driver} -g -Wall $PWD/a.hip", env=users)
    assert hits(tmp_path) == (1, 0)
    assert [finding["status"] for finding in document["findings"]] == ["existing"]
    assert not (tmp_path / "users").exists()


@pytest.mark.parametrize("driver", [*DRIVERS, f"{QUICK_COMPILE} --offload-new-driver -fgpu-rdc"])
def test_a_header_that_only_the_device_includes(repository, driver):
    repository.commit({"a.hip": DEVICE_ONLY, "value.h": "#define VALUE 1"})
    repository.commit({"value.h": "#define VALUE 2"})
    assert statuses(compare(repository, f"{driver} a.hip")) == {"k": "changed"}


def test_a_new_header_that_shadows_an_old_one(repository):
    repository.commit({"a.hip": DEVICE_ONLY, "first/other.h": "", "second/value.h": "#define VALUE 1"})
    repository.commit({"first/value.h": "#define VALUE 2"})
    assert statuses(compare(repository, f"{QUICK_COMPILE} -Ifirst -Isecond a.hip")) == {"k": "changed"}


def test_a_variable_that_the_build_itself_sets(repository):
    for value in (1, 2):
        makefile = f"export CCC_OVERRIDE_OPTIONS = +-DVALUE={value}\na.o:\n\t{QUICK_COMPILE} a.hip\n"
        repository.commit({"a.hip": SOURCE, "Makefile": makefile})
    assert statuses(compare(repository, "make -j2")) == {"k": "changed"}


def test_a_compiler_that_changes_behind_an_unchanged_wrapper(repository, tmp_path):
    tools = Repository(tmp_path / "tools")
    tools.write({"bin/hipcc": f'#!/bin/sh\nexec {tools.path}/real {QUICK_FLAGS} "$@"\n'})
    clang = os.path.realpath(tool("clang++-19"))
    repository.commit({"a.hip": SOURCE})
    path = {"PATH": f"{tools.path}/bin:{os.environ['PATH']}"}
    compilers = []
    for real in (clang, os.path.realpath(tool("clang++-22"))):
        (tools.path / "real").unlink(missing_ok=True)
        (tools.path / "real").symlink_to(real)
        compilers.append(compare(repository, "hipcc -c a.hip", old="HEAD", env=path)["new"]["compiler"])
    assert "version 19" in compilers[0]
    assert "version 22" in compilers[1]
    assert hits(tmp_path) == (0, 0)


def test_a_header_outside_the_repository(repository, tmp_path):
    (tmp_path / "include").mkdir()
    repository.commit({"a.hip": DEVICE_ONLY})
    for name, value in (("old", 1), ("new", 22)):
        (tmp_path / "include/value.h").write_text(f"#define VALUE {value}")
        build = f"{QUICK_COMPILE} -MD -MF a.d -I{tmp_path}/include a.hip"
        assert repository.triage("build", "-o", tmp_path / name, "--no-ir", "--build", build).returncode == 0
    assert statuses(repository.triage_json("diff", tmp_path / "old", tmp_path / "new")[1]) == {"k": "changed"}


def test_builds_still_find_rocm_around_the_compiler(repository):
    repository.commit({"a.hip": SOURCE})
    look = 'test -f "$(dirname "$(realpath "$(command -v hipcc)")")/../include/hip/hip_runtime.h"'
    assert shutil.which("hipcc")
    assert compare(repository, f"{look} && {QUICK_COMPILE} a.hip", old="HEAD")["complete"]


def test_a_generated_header_that_shadows_an_old_one(repository):
    repository.commit({"a.hip": DEVICE_ONLY, "include/value.h": "#define VALUE 1", "generate.sh": ""})
    repository.commit({"generate.sh": "echo '#define VALUE 2' > $TRIAGE_BUILD/value.h"})
    build = f"sh generate.sh; {QUICK_COMPILE} -I$TRIAGE_BUILD -Iinclude a.hip"
    assert statuses(compare(repository, build)) == {"k": "changed"}


@pytest.mark.parametrize(
    ("body", "values"),
    [
        ('static const int table[] = {\n#embed "data"\n}; *p = table[0];', ("a", "b")),
        ('asm volatile(".include \\"data\\"");', ("s_nop 1", "s_nop 2")),
    ],
    ids=["embed", "include"],
)
def test_a_file_that_is_read_and_is_no_header(repository, body, values):
    for value in values:
        repository.commit({"a.hip": quick_kernel(body=body), "data": value})
    for _ in range(2):
        assert statuses(compare(repository, f"{QUICK_COMPILE} a.hip")) == {"k": "changed"}


def test_a_nested_response_file_outside_the_repository(repository, tmp_path):
    repository.commit({"a.hip": SOURCE})
    (tmp_path / "outer").write_text(f"@{tmp_path}/inner")
    build = f"{QUICK_COMPILE} a.hip @{tmp_path}/outer"
    for name, value in (("old", 2), ("new", 3)):
        (tmp_path / "inner").write_text(f"-DVALUE={value}")
        assert repository.triage("build", "-o", tmp_path / name, "--no-ir", "--build", build).returncode == 0
    assert statuses(repository.triage_json("diff", tmp_path / "old", tmp_path / "new")[1]) == {"k": "changed"}


def test_outside_bitcode_that_is_linked_in(repository, tmp_path):
    repository.commit({"a.hip": quick_kernel(body="*p = f();", before='extern "C" __device__ int f();')})
    build = f"{QUICK_COMPILE} --cuda-device-only -Xclang -mlink-builtin-bitcode -Xclang {tmp_path}/f.bc a.hip"
    for name, value in (("old", 2), ("new", 3)):
        text = f'target triple = "amdgcn-amd-amdhsa"\ndefine i32 @f() {{ ret i32 {value} }}'
        run(tool("opt-19"), "-o", tmp_path / "f.bc", input=text)
        assert repository.triage("build", "-o", tmp_path / name, "--no-ir", "--build", build).returncode == 0
    assert statuses(repository.triage_json("diff", tmp_path / "old", tmp_path / "new")[1]) == {"k": "changed"}


def test_verbose_says_what_was_reused_and_rebuild_reuses_nothing(repository):
    repository.commit({"a.hip": SOURCE, "b.hip": quick_kernel("b")})
    build = f"{QUICK_COMPILE} a.hip && {QUICK_COMPILE} -save-temps b.hip"

    def said(*options):
        return repository.triage("compare", "HEAD", "HEAD", "-v", "--build", build, *options).stderr

    first = said()
    assert "HEAD: reused: this run has built HEAD" in first
    assert "1 of 2 compiles did without the compile cache, as a flag such as -save-temps" in first
    assert "1 of 2 compiles came from the compile cache" in said()
    assert "1 of 2 compiles were not in the compile cache" in said("--rebuild")
