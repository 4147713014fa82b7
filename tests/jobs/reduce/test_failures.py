import pytest

from triage.attach.processes import Run
from triage.jobs.reduce.failures import Failure, failure_of


def failure(log, status=1):
    return failure_of(Run(status, log + "\n"))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (
            "fatal error: error in backend: Cannot select: 0x55e0c7a41f30: i64 = ctpop t7, k.hip:3:1",
            "LLVM ERROR: Cannot select: 0x7f11aa02b000: i64 = ctpop t2",
        ),
        (
            "k.hip:3:17: error: local memory (81920) exceeds limit (65536) in 'big(float*)'",
            "error: <unknown>:0:0: local memory (81920) exceeds limit (65536) in function '_Z3bigPf'",
        ),
        (
            "k.hip:3:17: error: local memory (81920) exceeds limit (65536) in 'big(float*)'",
            "error: <unknown>:0:0: local memory (81920) exceeds limit (65536) in function '_Z3bigPf'"
            " () exceeds limit () in ''",
        ),
        (
            "k.hip:6:9: error: unsupported dynamic alloca",
            "error: <unknown>:0:0: in function stage void (ptr): unsupported dynamic alloca",
        ),
    ],
)
def test_two_tools_word_one_failure_differently(first, second):
    assert failure(first).agrees_with(failure(second))


def test_another_message_pass_or_kernel_is_another_failure():
    assert not failure("LLVM ERROR: Cannot select: t1: i64 = ctpop t2").agrees_with(
        failure("LLVM ERROR: Cannot select: t1: i64 = ctlz t2")
    )
    original = Failure(message="boom", failed_pass="licm", kernel="k")
    assert Failure(message="boom", failed_pass="licm").repeats(original)
    assert not Failure(message="boom", failed_pass="gvn", kernel="k").repeats(original)
    assert not Failure(message="boom", kernel="k").repeats(original)
    assert not Failure(message="boom", failed_pass="licm", kernel="other").repeats(original)


def test_a_silent_crash_is_known_by_its_signal_and_a_hang_is_no_failure():
    assert failure("", -11).message == failure("", 139).message == "killed by SIGSEGV"
    assert failure("error: slow", None) is None and failure("error: ignored", 0) is None
