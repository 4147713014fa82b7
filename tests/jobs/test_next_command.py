"""The command that a report suggests selects the kernel that it means."""

import pytest

from triage.jobs.next_command import kernel_argument
from triage.model.comparison import KernelRow


def row(name, symbol=None):
    return KernelRow(name=name, symbol=symbol or name, target=None, origin="k", status="changed")


@pytest.mark.parametrize(
    ("name", "argument"),
    [
        ("void ck::gemm<16>(float*)", "gemm"),
        ("main.2", "main.2"),
        ("dynamic-slice.1", "dynamic-slice.1"),
        ("forward$async_dispatch_0", "async_dispatch_0"),
    ],
)
def test_a_kernel_goes_by_its_own_name(name, argument):
    assert kernel_argument(row(name), [row(name), row("other")]) == argument


def test_a_kernel_whose_name_others_share_goes_by_its_symbol():
    rows = [row("gemm<16>()", "_Z4gemmILi16EEvv"), row("gemm<32>()", "_Z4gemmILi32EEvv")]
    assert kernel_argument(rows[0], rows) == "_Z4gemmILi16EEvv"
