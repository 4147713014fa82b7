"""`triage compare` with --build and a real clang."""

import json
import shutil

import pytest

from tests.support.command import tool
from tests.support.repository import (
    COPY_IR,
    QUICK_COMPILE,
    QUICK_FLAGS,
    Repository,
    gaps,
    ir_kernel,
    quick_kernel,
    statuses,
)

BUILD = ("--build", f"{QUICK_COMPILE} *.hip")
DROPS = "[[nodiscard]] int check();\nvoid host() { check(); }"


@pytest.fixture
def repository(tmp_path):
    return Repository(tmp_path / "my dépôt")


def stages(document):
    return {stage["name"]: stage["diff"] for stage in document["kernels"][0]["stages"]}


def state(folder):
    return {
        path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in folder.rglob("*")
    }


def test_worktree_changes_with_ir_for_only_their_sources_and_hands_off(repository, tmp_path):
    repository.commit({"a.hip": quick_kernel("a"), "b.hip": quick_kernel("b")})
    repository.write({"a.hip": quick_kernel("a", "*p = 77;")})
    before = state(repository.path)
    arguments = ("compare", "HEAD", "WORKTREE", *BUILD, "--format", "json", "-o", tmp_path / "out")
    done = repository.triage(*arguments, env={"GIT_INDEX_FILE": str(repository.path / ".git/index")})
    document = json.loads(done.stdout)
    assert (done.returncode, statuses(document), document["gaps"]) == (1, {"a": "changed"}, [])
    assert "+  store i32 77" in stages(document)["llvm"]
    assert "v_mov_b32" in stages(document)["isa"]
    assert done.stderr.count("getting the IR of 1 source\n") == 2
    assert "clang version" in document["new"]["compiler"]
    assert (tmp_path / "out/report.json").exists()
    assert state(repository.path) == before

    again = repository.triage(*arguments)
    assert again.stdout == done.stdout


def test_a_pull_request_is_compared_with_its_merge_base(repository):
    base = repository.commit({"a.ll": ir_kernel("a"), "b.ll": ir_kernel("b")})
    repository.commit({"a.ll": ir_kernel("a", 2)})
    repository.git("checkout", "-q", "-b", "topic", base)
    repository.commit({"b.ll": ir_kernel("b", 3)})
    _, document = repository.triage_json("compare", "main...topic", "--build", COPY_IR)
    assert (statuses(document), document["old"]["commit"]) == ({"b": "changed"}, base)
    _, document = repository.triage_json("compare", "main..topic", "--build", COPY_IR)
    assert statuses(document) == {"a": "changed", "b": "changed"}


def test_submodules_are_built_and_one_that_moved_unseen_is_a_gap(repository, tmp_path):
    library = Repository(tmp_path / "library")
    library.commit({"lib.ll": ir_kernel("lib")})
    repository.commit({"a.ll": ir_kernel("a")})
    repository.add_submodule(library, "lib")
    repository.move_submodule("lib", library.commit({"lib.ll": ir_kernel("lib", 2)}))
    arguments = ("compare", "HEAD~1", "HEAD", "--build", COPY_IR)
    assert statuses(repository.triage_json(*arguments)[1]) == {"lib": "changed"}
    clone = Repository(tmp_path / "clone", repository)
    shutil.rmtree(library.path)
    status, document = clone.triage_json(*arguments)
    assert status == 2
    assert "submodule lib differs" in gaps(document, "kernels")[0]
    assert clone.triage(*arguments, "--skip-submodule", "lib").returncode == 0


def test_two_toolchains_at_one_commit(repository):
    repository.commit({"a.hip": quick_kernel()})
    sides = ("--old-env", "CLANG=clang++-19", "--new-env", "CLANG=clang++-22")
    _, document = repository.triage_json(
        "compare", "HEAD", "--build", f"$CLANG {QUICK_FLAGS} -c a.hip", *sides
    )
    assert "version 19" in document["old"]["compiler"]
    assert "version 22" in document["new"]["compiler"]
    assert document["new"]["environment"] == {"CLANG": "clang++-22"}
    assert document["complete"]


def test_a_compiler_called_by_its_path_still_gives_ir_with_generated_headers(repository):
    source = quick_kernel(body="*p = VALUE;", before='#include "made/value.h"')
    repository.commit({"a.hip": source, "value": "#define VALUE 11"})
    repository.commit({"value": "#define VALUE 12"})
    build = f"mkdir made && cp value made/value.h && {tool('clang++-19')} {QUICK_FLAGS} -c a.hip"
    _, document = repository.triage_json("compare", "HEAD~1", "HEAD", "--build", build)
    assert "-  store i32 11" in stages(document)["llvm"]
    assert document["gaps"] == []


def test_ir_that_cannot_be_had_is_a_gap_in_detail(repository):
    repository.commit({"source": quick_kernel()})
    repository.commit({"source": quick_kernel(body="*p = 2;")})
    build = f"cp source a.hip && {QUICK_COMPILE} a.hip && echo > a.hip"
    status, document = repository.triage_json("compare", "HEAD~1", "HEAD", "--build", build)
    assert (status, list(stages(document))) == (1, ["isa"])
    assert "a.hip: the build changed or removed it" in gaps(document, "detail")[0]


def test_default_artifacts_are_the_gpu_code_that_the_build_made(repository):
    repository.commit(
        {"a.hip": quick_kernel("a"), "host.c": "int f() { return 1; }", "old.ll": ir_kernel("old")}
    )
    link = "ar rc liba.a a.o && ld -shared a.o -o liba.so"
    build = f"{QUICK_COMPILE} -fPIC a.hip && {link} && clang-19 -c -flto host.c"
    arguments = ("compare", "HEAD", "HEAD", "--all", "--build", build)
    status, document = repository.triage_json(*arguments)
    assert status == 0
    assert [(row["name"], row["copies"]) for row in document["kernels"]] == [("a", 1)]
    status, document = repository.triage_json(*arguments, "--artifacts", "*.ll", "--artifacts", "*.hsaco")
    assert (status, statuses(document)) == (2, {"old": "unchanged"})
    assert "--artifacts *.hsaco matches no file" in gaps(document, "kernels")[0]


def test_warnings_are_named_from_the_repository_and_follow_a_rename(repository):
    warning = quick_kernel(before="void f() { int unused; }")
    repository.commit({"src/a.hip": warning, "include/h.h": ""})
    moved = f'\n\n{warning}#include "../include/h.h"\n'
    repository.commit({"src/a.hip": None, "src/b.hip": moved, "include/h.h": DROPS})
    arguments = ("compare", "HEAD~1", "HEAD", "--build", f"cd src && {QUICK_COMPILE} -Wall *.hip")
    status, document = repository.triage_json(*arguments)
    found = [(f["status"], f["category"], f["file"]) for f in document["findings"]]
    assert (status, found) == (
        1,
        [("new", "nodiscard", "include/h.h"), ("existing", "compiler", "src/b.hip")],
    )
    repository.write({"triage.toml": b'\xef\xbb\xbf[[ignore]]\r\npath = "include"\r\n'})
    status, document = repository.triage_json(*arguments)
    assert (status, document["ignored"]) == (0, 1)


def test_dropped_results_that_the_flags_hide_are_audited_in_the_sources_that_differ(repository):
    repository.commit(
        {"a.hip": quick_kernel(before='#include "a.h"'), "a.h": "", "b.hip": quick_kernel("b", before=DROPS)}
    )
    repository.commit({"a.h": DROPS})
    build = f"{QUICK_COMPILE} -w a.hip && {QUICK_COMPILE} -w b.hip"

    def compare(*options):
        status, document = repository.triage_json("compare", "HEAD~1", "HEAD", "--build", build, *options)
        return (
            status,
            [(f["status"], f["file"]) for f in document["findings"]],
            len(gaps(document, "findings")),
        )

    assert compare() == (1, [("new", "a.h")], 0)
    assert compare("--audit-nodiscard") == (1, [("new", "a.h"), ("existing", "b.hip")], 0)
    assert compare("--no-audit-nodiscard") == (2, [], 1)
    repository.commit({"README": ""})
    assert compare("--no-audit-nodiscard") == (0, [], 0)


def test_run_output_is_read_and_a_silent_failure_is_a_finding(repository):
    fault = "Memory access fault by GPU node-2 (Agent handle: 0x55d0) on address 0x7f00. Reason: Unknown."
    good = repository.commit({"a.ll": ir_kernel(), "test.sh": "true"})
    for script, message in ((f"echo '{fault}'; exit 134", "Memory access fault"), ("exit 3", "status 3")):
        repository.commit({"test.sh": script})
        status, document = repository.triage_json(
            "compare", good, "HEAD", "--build", COPY_IR, "--run", "sh test.sh"
        )
        (finding,) = document["findings"]
        assert (status, finding["status"], finding["category"]) == (1, "new", "runtime")
        assert message in finding["message"]


def test_a_run_that_dies_among_its_dumps_hides_kernels(repository):
    repository.commit({"a.ll": ir_kernel()})
    status, document = repository.triage_json(
        "compare", "HEAD", "HEAD", "--build", "true", "--run", f"{COPY_IR}; false"
    )
    assert (status, document["complete"]) == (2, False)


def test_kernels_of_one_name_each_get_the_ir_of_their_own_source(repository):
    for a, b in ((1, 2), (3, 4)):
        repository.commit(
            {"a.hip": quick_kernel(body=f"*p = {a};"), "b.hip": quick_kernel(body=f"*p = {b};")}
        )
    _, document = repository.triage_json("compare", "HEAD~1", "HEAD", *BUILD)
    diffs = {row["origin"]: row["stages"][0]["diff"] for row in document["kernels"]}
    assert "+  store i32 3" in diffs["a.o"]
    assert "+  store i32 4" in diffs["b.o"]


def test_the_ir_of_the_old_side_comes_from_its_own_generated_files(repository):
    source = quick_kernel(body="*p = VALUE; p[9] = (long)__FILE__;", before='#include "made.h"')
    repository.commit({"a.hip": source, "value.h": "#define VALUE 1"})
    repository.commit({"value.h": "#define VALUE 2"})
    build = f'echo "#include <$PWD/value.h>" > made.h && {QUICK_COMPILE} $PWD/a.hip'
    arguments = ("compare", "HEAD~1", "HEAD", "--build", build)
    done = repository.triage(*arguments, "--format", "json")
    assert done.stderr.count("building") == 2
    changes = [
        line
        for line in stages(json.loads(done.stdout))["llvm"].splitlines()
        if line[:2] in ("+ ", "- ", "+@")
    ]
    assert [line.partition(",")[0] for line in changes] == ["-  store i32 1", "+  store i32 2"]
