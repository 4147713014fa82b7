"""The likely cause comes first, and what follows from it points to it."""

import pytest

from tests.findings.cases import found
from triage.compare.logs.findings import compare_findings
from triage.report.causes import problems

COMPILE_ERROR = "k.hip:4:3: error: use of undeclared identifier 'x'\n"
HIP_ERROR = "HIP error: out of memory at alloc.cpp:9\n"
FILLER = "step done\n" * 400
ROOT_CAUSE = (
    "Root Cause (first observed failure):\n[0]:\n  rank : 1 (local_rank: 1)\n  exitcode : {} (pid: 7)\n"
)


def traceback(exception, prefix=""):
    lines = ["Traceback (most recent call last):", '  File "run.py", line 3, in main', exception]
    return "".join(f"{prefix}{line}\n" for line in lines)


CALLED = traceback("subprocess.CalledProcessError: Command 'ninja' returned non-zero exit status 1.")
LOST_PEER = traceback("RuntimeError: Connection closed by peer", "[rank0]: ")

# The log, and a word of each message: the cause, and then what follows from it.
FOLDED = {
    "a tool and its caller": (COMPILE_ERROR + CALLED, ["undeclared", "CalledProcess"]),
    "a long build and its caller": (COMPILE_ERROR + FILLER + CALLED, ["undeclared", "CalledProcess"]),
    "an unknown tool and its caller": ("pack: error: no input\n" + CALLED, ["no input", "CalledProcess"]),
    "a build inside an exception": (
        traceback("RuntimeError: Error building extension 'ext'") + COMPILE_ERROR,
        ["undeclared", "Error building"],
    ),
    "a runtime error and an abort": (HIP_ERROR + "Fatal Python error: Aborted\n", ["memory", "Aborted"]),
    "hiprtc inside MIOpen": (
        "MIOpen(HIP): Error [BuildHip] HIPRTC status = HIPRTC_ERROR_COMPILATION (6)\n"
        "MIOpen(HIP): Warning [BuildHip] /tmp/comgr-0a1b2c/k.cpp:2:10: fatal error: 'limits' file not found\n"
        + traceback("RuntimeError: miopenStatusUnknownError"),
        ["'limits' file not found", "HIPRTC status", "miopenStatusUnknownError"],
    ),
    "CMake's missing variable": (
        "CMake Error: Error required internal CMake variable not set, cmake may not be built correctly.\n"
        "Missing variable is:\nCMAKE_HIP_LINK_EXECUTABLE\n"
        "CMake Error at Check.cmake:7 (try_compile):\n  Failed to generate test project build system.\n",
        ["CMAKE_HIP_LINK_EXECUTABLE", "test project"],
    ),
    "a killed rank and its peer": (LOST_PEER + ROOT_CAUSE.format(-9), ["SIGKILL", "closed by peer"]),
    "the rank that torchrun names": (
        LOST_PEER + traceback("ValueError: bad shard", "[rank1]: ") + ROOT_CAUSE.format(1),
        ["bad shard", "closed by peer", "Root Cause"],
    ),
    "RCCL's warning": (
        "n:1:1 [0] shm.cc:7 NCCL WARN Call to open failed\nn: Test NCCL failure common.cu:9 'system error'\n",
        ["open failed", "system error"],
    ),
    "one error in two tests": (
        "".join(
            f"[ RUN      ] A.{t}\n{HIP_ERROR}a.cpp:3: Failure\nFailed\n[  FAILED  ] A.{t}\n" for t in "xy"
        ),
        ["out of memory", "A.x", "A.y"],
    ),
    "a GPU fault and the next call": (
        "Memory access fault by GPU node-1 (Agent handle: 0x1) on address 0x2.\n" + HIP_ERROR,
        ["Memory access fault", "out of memory"],
    ),
    "an assertion inside a pass": (
        "python: Casting.h:650: f(): Assertion `value' failed.\nmodule {\n"
        + "  %0 = tt.load %p\n" * 400
        + "}\nk.py:4:0: error: Failures have been detected while processing an MLIR pass pipeline\n"
        + traceback("RuntimeError: PassManager::run failed"),
        ["Assertion", "Failures have been", "PassManager"],
    ),
    "a runtime's many lines after one error": (
        HIP_ERROR + "".join(f"offload error: step {step} was lost\n" for step in "abcde"),
        ["out of memory", *(f"step {step}" for step in "abcde")],
    ),
    "a pass dumped before its error": (
        "// -----// IR Dump After TilePass Failed (tile) //----- //\nmodule {\n}\n"
        "m.mlir:2:8: error: no layout\n",
        ["no layout", "TilePass"],
    ),
}
INDEPENDENT = {
    "two compile errors": COMPILE_ERROR + COMPILE_ERROR.replace("k.hip", "j.hip"),
    "a mistake in the script": HIP_ERROR + traceback("KeyError: 'rank'"),
    "a crash much later": HIP_ERROR + FILLER + traceback("RuntimeError: no plan"),
    "a signal much later": HIP_ERROR + FILLER + "Segmentation fault (core dumped)\n",
    "noise before a crash": "ERROR: no colour profile\n" + traceback("RuntimeError: no plan"),
    "two ranks": f"[rank0]: {HIP_ERROR}" + traceback("RuntimeError: no plan", "[rank1]: "),
    "two tests": "".join(f"___ test_{t} ___\nE   assert 0\n\ntest_a.py:3: AssertionError\n" for t in "xy"),
}


@pytest.mark.parametrize("name", FOLDED)
def test_the_cause_is_first_and_marked(name):
    log, words = FOLDED[name]
    cause, *rest = findings = found("a.cpp:1:1: warning: unused\n" + log)[:-1]
    assert len(findings) == len(words)
    assert all(word in finding.message for word, finding in zip(words, findings, strict=True))
    assert (cause.likely_cause, cause.caused_by) == (True, None)
    assert {(finding.likely_cause, finding.caused_by) for finding in rest} == {(False, cause.fingerprint)}


@pytest.mark.parametrize("name", INDEPENDENT)
def test_no_cause_is_named_without_a_sign(name):
    findings = found(INDEPENDENT[name])
    assert [(finding.likely_cause, finding.caused_by) for finding in findings] == [(False, None)] * 2


def test_a_new_consequence_of_an_existing_error_stands_alone():
    new = [
        f for f in compare_findings(found(COMPILE_ERROR), found(COMPILE_ERROR + CALLED)) if f.status == "new"
    ]
    assert [(problem.finding.category, problem.consequences) for problem in problems(new)] == [("crash", [])]


EXIT = "Process completed with exit code 1.\n"


@pytest.mark.parametrize("known", [HIP_ERROR, COMPILE_ERROR, traceback("RuntimeError: no plan")])
@pytest.mark.parametrize("between", ["", FILLER])
@pytest.mark.parametrize("failure", [EXIT, "Failed to launch the job\n"])
def test_an_error_in_the_baseline_hides_no_new_exit_or_failed_step(known, between, failure):
    cause, consequence = findings = found(known + between + failure)
    assert (cause.likely_cause, consequence.caused_by) == (True, cause.fingerprint)
    assert [f.message for f in compare_findings(found(known), findings) if f.status == "new"] == [
        failure.strip()
    ]
    assert {f.status for f in compare_findings(findings, findings)} == {"existing"}


@pytest.mark.parametrize("failure", ["make: *** [Makefile:3: check] Error 1\n", "3 tests failed\n"])
def test_a_runtime_error_in_the_baseline_hides_no_failed_run(failure):
    findings = compare_findings(found(HIP_ERROR), found(HIP_ERROR + failure))
    assert [f.message for f in findings if f.status == "new"] == [failure.strip()]


def test_an_exit_in_the_baseline_hides_no_other_exit():
    findings = compare_findings(found(EXIT), found(f"{EXIT}bench failed (exit 137)\n"))
    assert [f.message for f in findings if f.status == "new"] == ["bench failed (exit 137)"]


def test_the_exit_of_a_build_that_stopped_at_an_error_is_no_finding():
    stopped = COMPILE_ERROR + "ninja: build stopped: subcommand failed.\n"
    assert [len(found(stopped + between + EXIT)) for between in ("", FILLER)] == [1, 2]


@pytest.mark.parametrize(
    "log", ["Failed to load a plugin\n" + HIP_ERROR, INDEPENDENT["two tests"] + "=== x\n" + EXIT]
)
def test_a_failure_before_the_error_or_after_several_stands_alone(log):
    findings = found(log)
    assert findings[-1].category == "other"
    assert not any(finding.likely_cause for finding in findings)


def test_unknown_errors_match_their_baseline_in_another_run():
    log = (
        "2026-03-{0}T08:14:{0}.5Z node{0} serve[48{0}]: ERROR: job {0} lost /tmp/tmpab{0}cd/x after {0}.5 s\n"
        'time=2026-03-{0}T08:14:{0}Z level=error msg="off by -{0}.2e-05" at=2026-03-{0}T09:00:{0}Z\n'
        "E03{0} 08:14:{0}.507312 48{0} plan.cc:88] no plan at 0x7f{0}e1a6 in /ci/run{0}/plans\n"
    ).format
    assert [f.status for f in compare_findings(found(log(11)), found(log(27)))] == ["existing"] * 3


def test_a_test_matches_its_baseline_by_name_and_not_by_its_numbers():
    log = "FAILED test_a.py::test_sum[{}] - assert {} == 4\n".format
    assert [f.status for f in compare_findings(found(log(8, 3)), found(log(8, 5)))] == ["existing"]
    assert [f.status for f in compare_findings(found(log(8, 3)), found(log(16, 3)))] == ["new", "fixed"]


def test_the_cause_of_a_failed_build_is_its_first_error_however_many_follow():
    errors = [f"k.hip:{line}:3: error: no member 'm{line}'\n" for line in range(1, 200)]
    cause, consequence, *_ = found(errors[0] + FILLER + "".join(errors[1:]) + CALLED)
    assert (cause.line, consequence.caused_by) == (1, cause.fingerprint)


def test_unknown_errors_keep_their_order_and_none_of_several_is_called_the_cause():
    findings = found(f"Failed to resolve a package\n{FILLER}ERROR: the job ended\nERROR: Command failed: x\n")
    assert [(f.log_line, f.likely_cause) for f in findings] == [(1, False), (402, False), (403, False)]


def test_a_pipeline_note_names_the_pass_and_the_kernel_without_a_file():
    (finding,) = found(
        "error: Failures have been detected while processing an MLIR pass pipeline\n"
        "note: Pipeline failed while executing [`FoldPointers` on 'tt.func' operation: @scan_rows]\n"
    )
    assert (finding.category, finding.failed_pass, finding.kernel) == (
        "compiler",
        "FoldPointers",
        "scan_rows",
    )
