"""Kernel names as long as real ones."""

from triage.kernels.naming.ck_templates import argument_names


def ck_kernel(**values):
    template = "ck::GridwiseGemm_xdl_cshuffle_v3"
    count = next(count for count in range(99) if argument_names(template, count))
    arguments = ", ".join(
        str(values.get(name, "ck::Sequence<1, 0, 2>")) for name in argument_names(template, count)
    )
    gemm = f"{template}<{arguments}>"
    launch = "true, (ck::InMemoryDataOperationEnum)0, 1, (ck::TailNumber)10"
    return f"void ck::kernel_gemm_xdl_cshuffle_v3<{gemm}, {launch}>({gemm}::Argument)"
