import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.findings.cases import CASES, found
from triage.compare.logs.findings import compare_findings, group_nodiscard

DROPPED = "ignoring return value of function declared with 'nodiscard' attribute [-Wunused-result]"


def warning(file="a.cpp", line=1, source="hipFree(p);", message=DROPPED):
    snippet = f"{line:5} | {source}\n      | ^\n" if source else ""
    return f"{file}:{line}:1: warning: {message}\n{snippet}"


def statuses(old, new, renames=None):
    return [(f.status, f.line) for f in compare_findings(found(old), found(new), renames)]


@pytest.mark.parametrize("name", CASES)
def test_a_log_from_another_folder_and_run_is_all_existing(name):
    log = CASES[name][0]
    moved = log.replace(b"/home/user/", b"/ci/7/").replace(b"0x7f", b"0x6e").replace(b"/src/", b"/b/src/")
    assert {status for status, _ in statuses(log, moved)} <= {"existing"}


def test_a_moved_line_is_existing():
    assert statuses(warning(line=3), warning(line=40)) == [("existing", 40)]


@pytest.mark.parametrize("source", ["hipFree(p);", None])
def test_a_second_identical_warning_is_new(source):
    def at(*lines):
        return "".join(warning(line=line, source=source) for line in lines)

    assert statuses(at(30), at(10, 30)) == [("new", 10), ("existing", 30)]
    assert statuses(at(10, 30), at(15, 20, 35)) == [("new", 20), ("existing", 15), ("existing", 35)]
    assert statuses(at(10, 30), at(30)) == [("existing", 30), ("fixed", 10)]


def test_the_source_text_tells_which_is_new():
    new = warning(line=5, source="hipFree(q);") + warning(line=6)
    assert statuses(warning(line=5), new) == [("new", 5), ("existing", 6)]


def test_fixing_one_call_does_not_hide_another():
    assert statuses(warning(), warning(source="hipMemset(p, 0, 1);")) == [("new", 1), ("fixed", 1)]
    unused = [warning(source="int a, b;", message=f"unused variable '{name}' [-Wunused]") for name in "ab"]
    assert statuses(*unused) == [("new", 1), ("fixed", 1)]


def test_an_edited_line_is_existing():
    assert statuses(warning(), warning(line=2, source="hipFree(buffer);")) == [("existing", 2)]


def test_printing_it_more_often_is_not_new():
    assert statuses(warning(), warning() * 3) == [("existing", 1)]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("a.cpp", "/ci/repo/a.cpp"),
        ("a.cpp", "C:\\ci\\a.cpp"),
        ("../src/a.cpp", "src/a.cpp"),
        ("build-gfx90a/gen.cpp", "build/gen.cpp"),
        ("/work/old/src/a.cpp", "/work/new/src/a.cpp"),
        ("/home/a/a.cpp", "/ci/a.cpp"),
        ("/home/a/repo/a.cpp", "/home/b/repo/a.cpp"),
        ("/src/repo-4be91d0/lib/a.cpp", "/src/repo-main/lib/a.cpp"),
        ("/tmp/tmpk3j2_x/a.cpp", "/tmp/tmp09ab7c/a.cpp"),
    ],
)
def test_a_file_is_recognised_in_another_build_folder(old, new):
    assert statuses(warning(old), warning(new, 9)) == [("existing", 9)]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("a.cpp", "b.cpp"),
        ("a.cpp", "lib/a.cpp"),
        ("gemm/kernel.hip", "scan/kernel.hip"),
        ("gemm/src/kernel.hip", "scan/src/kernel.hip"),
        ("/repo/gemm/kernel.hip", "/repo/scan/kernel.hip"),
        ("/src/a/lib/k.hip", "/src/b/lib/k.hip"),
        ("/src/main/lib/k.hip", "/src/scan/lib/k.hip"),
    ],
)
def test_the_same_text_in_another_file_is_new(old, new):
    assert statuses(warning(old), warning(new, 9)) == [("new", 9), ("fixed", 1)]


def test_a_finding_that_stayed_shows_that_two_folders_are_checkouts():
    old = warning("/src/a/lib/k.hip", 3) + warning("/src/a/main.cpp", 5)
    new = warning("/src/b/lib/k.hip", 9) + warning("/src/b/main.cpp", 5)
    assert statuses(old, new) == [("existing", 9), ("existing", 5)]


def test_so_do_several_equal_source_lines_that_all_moved():
    def log(root, line):
        return "".join(warning(f"{root}/{name}.hip", line, f"hipFree({name});") for name in "pqr")

    assert statuses(log("/src/a", 3), log("/src/b", 9)) == [("existing", 9)] * 3


def test_a_file_on_both_sides_shows_that_the_folder_stayed():
    kept = warning("/repo/main.cpp", 5)
    old, new = kept + warning("/repo/gemm/src/k.hip"), kept + warning("/repo/scan/src/k.hip", 9)
    assert statuses(old, new) == [("new", 9), ("existing", 5), ("fixed", 1)]


def test_another_dropped_call_far_from_a_fixed_one_is_new():
    assert statuses(warning(line=3), warning(line=200, source="hipFree(q);")) == [("new", 200), ("fixed", 3)]


def test_a_file_that_still_has_findings_was_not_renamed():
    assert statuses(warning(), warning() + warning("b.cpp", 2)) == [("new", 2), ("existing", 1)]
    assert statuses(warning(), warning("b.cpp", 2, "hipFree(q);")) == [("new", 2), ("fixed", 1)]


def test_given_renames_are_followed():
    new = warning("b.cpp", 2) + warning("c.cpp", 3)
    assert statuses(warning(), new, {"a.cpp": "c.cpp"}) == [("new", 2), ("existing", 3)]


def test_files_of_one_name_keep_apart_in_another_folder():
    old = warning("/x/a/k.h") + warning("/x/b/k.h", 2, "hipInit(0);")
    new = warning("/y/b/k.h", 3) + warning("/y/a/k.h", 4, "hipInit(0);")
    assert [status for status, _ in statuses(old, new)] == ["new", "new", "fixed", "fixed"]


def test_a_crash_elsewhere_is_new():
    log = "Program received signal SIGSEGV, Segmentation fault.\n#0  {} () at a.c:{}\n".format
    assert statuses(log("f", 1), log("f", 2)) == [("existing", 2)]
    assert statuses(log("f", 1), log("g", 2)) == [("new", 2), ("fixed", 1)]


WARNINGS = st.lists(
    st.builds(
        warning,
        st.sampled_from(["a.h", "x/a.h", "b.h"]),
        st.integers(1, 5),
        st.sampled_from(["f();", "g();"]),
    )
).map("".join)


@given(WARNINGS, WARNINGS)
def test_every_finding_is_accounted_for_once(old, new):
    old, new = found(old), found(new)
    rows = compare_findings(old, new)
    assert sum(row.status != "fixed" for row in rows) == len(new)
    assert sum(row.status != "new" for row in rows) == len(old)
    assert len({row.fingerprint for row in rows}) == len(rows)
    assert all(row.status == "existing" for row in compare_findings(new, new))


def test_violations_are_grouped_by_type_and_callee_then_by_file():
    log = warning(source="trim();") + warning(line=2) + warning("b.cpp") + warning("b.cpp", 2)
    findings = compare_findings(found(warning(line=9, source="gone();")), found(log))
    assert [
        (group.dropped_type, group.callee, list(group.files.items())) for group in group_nodiscard(findings)
    ] == [
        ("hipError_t", "hipFree", [("b.cpp", 2), ("a.cpp", 1)]),
        (None, "trim", [("a.cpp", 1)]),
    ]
