"""A line that plainly reports a failure is a finding, whoever printed it. One that only looks so is not."""

import pytest

from tests.findings.cases import found, scanned
from triage.compare.logs.findings import compare_findings
from triage.findings.scanner.scan import MAX_UNKNOWN_IN_LINE

FAILURES = """\
Pooling Backward Failed: 0.25
Disposition: Failed
launch() returned error 98
Error code: 719
Accuracy check did not pass
cuda eval  resnet50   fail_accuracy
NaN detected in the output
GPU hang detected
Device lost!
Check result: NOT PASSED
assert(n > 0) failed
Precondition violated: n > 0
Subprocess crashed
Child process exited abnormally
[Inferior 1 (process 123) exited with code 01]
[CRIT] the heap is damaged
Status: Incorrect
fp16, b:2, h:8, 0.12 ms, 91.3 TFlops, valid:n
Loss is NaN at step 300
Results differ!
❌ Triton and Torch differ
Mismatch found at index 12: expected 1.0, got 2.0
max err: 3.5, number of errors: 100, 12% wrong values
Tests run: 4, Failures: 1, Errors: 0, Skipped: 0
Found 12 errors
*** 1 failure is detected in the test module "gemm"
Kernel launch failure: invalid argument
CUBLAS_STATUS_EXECUTION_FAILED when calling cublasGemmEx
hipfftExecC2C: HIPFFT_EXEC_FAILED
rocsparse_status_invalid_pointer
cudaErrorLaunchFailure: unspecified launch failure
No HIP GPUs are available
vk::DeviceLostError
MemoryError
CRAY_ACC_ERROR - Host region overlaps present region
BUG: kernel NULL pointer dereference, address: 0000000000000008
Kernel panic - not syncing: Fatal exception
Xid (PCI:0000:3b:00): 79, GPU has fallen off the bus.
traps: app[123] general protection fault ip:7f sp:7ffc error:0 in libc.so.6
INFO: task python:123 blocked for more than 120 seconds.
srun: Job step aborted: Waiting up to 32 seconds for job step to finish.
pure virtual method called
A worker died while it ran a task
Main process exited, code=dumped, status=11/SEGV
Speicherzugriffsfehler (Speicherabzug geschrieben)
已中止 (核心已转储)
The command '/bin/sh -c make' returned a non-zero code: 2
bench finished, rc=139
Exited (139)
Timeout (0:05:00)!
//gpu:gemm_test    TIMEOUT in 300.0s
./app: /lib/libstdc++.so.6: version `GLIBCXX_3.4.32' not found (required by ./app)
FAILED: 0.125
Mismatch at 7: 3 != 4
Found 17 mismatches
Results do not match the reference
Max error 0.5 exceeds tolerance 0.001
Summary: PASSED 10, FAILED 2
Tests failed: 3
not ok 3 - gemm
//gpu:gemm_test    FAILED in 12.3s
TIMEOUT: //gpu:gemm_test (Summary)
Test timed out
clFinish(): CL_OUT_OF_RESOURCES
status = HSA_STATUS_ERROR_OUT_OF_RESOURCES
allocateMemory: ErrorOutOfDeviceMemory
NOT_FOUND: no implementation for this call
./run.sh: line 4: hipcc: command not found
bash: /opt/bin/tilepack: No such file or directory
mmap: Cannot allocate memory
write: No space left on device
Failed to reach the plan server
radv/amdgpu: Failed to allocate tiles
tile_cache: failed to initialize the pool
hipMalloc failed
bench failed (exit 137)
zsh: killed     ./train
Floating point exception
Terminated
=   BAD TERMINATION OF ONE OF YOUR APPLICATION PROCESSES
forrtl: severe (41): insufficient virtual memory
0.04.485.078 E reserve: no backend for this operation
[03/09/2026-08:14:00] [E] the engine is empty
[tiles] Error in sort_rows: bad shape
An error occurred in the planner
Caught exception: no plan
Exception thrown at 0x7FF0 in app.exe: 0xC0000005: Access violation
worker 'gw0' crashed while running 'test_a.py::test_x'
E   Failed: Timeout >300.0s
[E:planner, plan.cc:9 Run] no kernel ; expr=Launch(plan, stream);
HIP error: invalid argument, expected a device pointer
""".splitlines()
HEALTHY = """\
Tests failed: 0
Tests run: 4, Failures: 0, Errors: 0, Skipped: 0
Found 0 errors
0 of 40 tests failed
No tests failed.
No NaN detected in the output
Error code: 0
HIPRTC_ERROR_INTERNAL_ERROR = 11
Disposition: Passed
fp16, b:2, h:8, 0.12 ms, 91.3 TFlops, valid:y
Results differed by less than the tolerance
bench finished, rc=0
Exited (0)
[3/9] Building CXX object stack_overflow.cpp.o
hipErrorNotReady: the stream is still busy
RX packets 12, errors: 3
WARNING: a worker died, and was replaced
ok=12 changed=3 failed=0
12 passed, 0 failed
Found 0 mismatches
Max error 0.0005 is within tolerance 0.001
not ok 4 - conv # TODO not written yet
W: Failed to fetch the index
WARNING: Failed to load the plugin
Failed to load the cache, using defaults
Failed to find the optional checker, skipping
tests/test_a.py::test_x XFAIL (launch failed on gfx90a)
SKIPPED [1] t.py:3: failed to import triton
Expectedly Failed: 3
FAIL() << "no plan";
if (status == FAILED) {
1: Test timeout computed to be: 1500
Error Correction: Enabled
Uncorrectable Error Count: 0
Setting up libgpg-error0:amd64 (1.46-1) ...
""".splitlines()


@pytest.mark.parametrize("line", FAILURES)
def test_a_plain_failure_is_a_finding_with_its_context(line):
    (finding,) = found(f"before\n{line}\nafter\n")
    assert (finding.category, finding.severity, finding.log_line) == ("other", "error", 2)
    assert finding.excerpt == f"before\n{line}\nafter"


@pytest.mark.parametrize("line", HEALTHY)
def test_a_healthy_line_is_not(line):
    assert found(f"before\n{line}\nafter\n") == []


@pytest.mark.parametrize("failure", ["Failed to launch the job", "Process completed with exit code 2."])
def test_noise_in_the_baseline_hides_no_new_failure(failure):
    noise = "Failed to reach the metrics server\n"
    findings = compare_findings(found(noise), found(f"{noise}{failure}\n"))
    assert [finding.message for finding in findings if finding.status == "new"] == [failure]


@pytest.mark.parametrize(
    "head", ["E0309 08:14:00.507312 4821 plan.py:88]", "ERROR 03-09 08:14:00 [plan.py:88]"]
)
def test_a_logged_message_of_many_lines_is_one_finding(head):
    lines = ["the kernel is:", "a = load(p)", "store(q, a)"]
    log = "".join(f"2026-03-09T08:14:00.{at}Z {head} {line}\n" for at, line in enumerate(lines))
    assert [finding.message for finding in found(log)] == lines[:1]


def test_a_message_loses_its_host_and_time_but_not_its_words():
    (finding,) = found("node7 4821 fetch: the server returned error: 404\n")
    assert finding.message == "fetch: the server returned error: 404"


NOT_CLOSE = [
    "AssertionError: Tensor-likes are not close!",
    "",
    "Mismatched elements: 1 / 4 (25.0%)",
    "Greatest absolute difference: 0.5 at index (3,) (up to 0.001 allowed)",
]


@pytest.mark.parametrize(
    ("lead", "margin"),
    [
        ('Traceback (most recent call last):\n  File "a.py", line 3, in main\n', ""),
        ("FAILED test_a.py::test_sum - ", ""),
        ("", "E       "),
    ],
)
def test_wrong_numbers_have_their_two_sides_without_a_full_report(lead, margin):
    (finding,) = found(lead + "".join(f"{margin}{line}\n" for line in NOT_CLOSE))
    assert (finding.expected, finding.actual) == (
        "absolute difference up to 0.001",
        "absolute difference 0.5 at index (3,)",
    )


def test_a_failed_comparison_in_a_script_is_placed_at_its_caller():
    frames = '  File "a.py", line 3, in main\n  File "/v/site-packages/torch/testing.py", line 9, in check\n'
    (finding,) = found(f"Traceback (most recent call last):\n{frames}" + "\n".join(NOT_CLOSE))
    assert (finding.file, finding.line) == ("a.py", 3)


@pytest.mark.parametrize(("before", "after"), [(0, 3000), (3000, 0), (1500, 1500)])
def test_a_failure_anywhere_in_a_long_line_is_found(before, after):
    (finding,) = found("1 " * before + "gemm: FAILED" + " 2" * after + "\n")
    assert "gemm: FAILED" in finding.message


def test_a_line_full_of_errors_is_read_only_so_far_and_hides_nothing_else():
    line = "error: no plan " * 100_000
    document = scanned(f"{line}\ngemm: FAILED\n")
    *unknown, last = (finding for finding in document.findings if finding.category == "other")
    assert sum(finding.count for finding in unknown) <= MAX_UNKNOWN_IN_LINE + 1
    assert last.message == "gemm: FAILED"
    assert [gap.hides for gap in document.gaps] == ["detail"]
