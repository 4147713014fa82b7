"""Which files of a build hold GPU code."""

import pytest

from tests.support.command import run, tool
from triage.jobs.builds.artifacts import list_kernels


@pytest.mark.parametrize(
    ("triple", "symbols"),
    [("amdgcn-amd-amdhsa", ["f"]), ("nvptx64-nvidia-cuda", ["f"]), ("x86_64-unknown-linux-gnu", None)],
)
def test_ir_that_names_no_processor_is_told_by_its_triple(tmp_path, triple, symbols):
    (tmp_path / "a.ll").write_text(f'target triple = "{triple}"\ndefine i32 @f() {{\n  ret i32 1\n}}\n')
    run(tool("llvm-as-19"), "a.ll", cwd=tmp_path)
    run("ar", "rcS", "a.a", "a.bc", cwd=tmp_path)
    assert [list_kernels(tmp_path / name) for name in ("a.ll", "a.bc", "a.a")] == [symbols] * 3


def test_a_device_table_alone_counts(tmp_path):
    (tmp_path / "a.ll").write_text('target triple = "amdgcn-amd-amdhsa"\n@t = addrspace(4) constant i32 1\n')
    assert list_kernels(tmp_path / "a.ll") == []
