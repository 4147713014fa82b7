import pytest
from hypothesis import given
from hypothesis import strategies as st

from triage.kernels.naming.ck_templates import argument_names
from triage.report.short_names import LONGEST, ShortNames


def labels(*names):
    return list(ShortNames(names).values())


def ck_kernel(**values):
    template = "ck::GridwiseGemm_xdl_cshuffle_v3"
    count = next(count for count in range(99) if argument_names(template, count))
    arguments = ", ".join(
        str(values.get(name, "ck::Sequence<1, 0, 2>")) for name in argument_names(template, count)
    )
    gemm = f"{template}<{arguments}>"
    launch = "true, (ck::InMemoryDataOperationEnum)0, 1, (ck::TailNumber)10"
    return f"void ck::kernel_gemm_xdl_cshuffle_v3<{gemm}, {launch}>({gemm}::Argument)"


def test_short_names_stay():
    assert labels("void axpy<float>(int, float*)", "add_kernel") == ["axpy<float>(int, float*)", "add_kernel"]


def test_ck_instances_show_what_differs_by_name():
    assert labels(
        ck_kernel(MPerBlock=128, GemmSpec="(ck::GemmSpecialization)0"),
        ck_kernel(MPerBlock=256, GemmSpec="(ck::GemmSpecialization)7"),
    ) == [
        "kernel_gemm_xdl_cshuffle_v3<GemmSpec=0, MPerBlock=128, ...>",
        "kernel_gemm_xdl_cshuffle_v3<GemmSpec=7, MPerBlock=256, ...>",
    ]


def test_a_lone_ck_instance_shows_its_tile():
    assert labels(ck_kernel(MPerBlock=128, NPerBlock=64, KPerBlock=32)) == [
        "kernel_gemm_xdl_cshuffle_v3<MPerBlock=128, NPerBlock=64, KPerBlock=32, ...>"
    ]


def test_a_difference_deep_in_a_template_is_found():
    name = "void a::scan<a::wrapped_scan_config<a::default_config, a::tuning<256, {}>>, a::plus<float>>()"
    assert labels(name.format(4), name.format(8)) == [
        "scan<wrapped_scan_config<tuning<256, 4>, ...>, ...>",
        "scan<wrapped_scan_config<tuning<256, 8>, ...>, ...>",
    ]


def test_overloads_show_the_parameter_that_differs():
    name = "void rocrand_host::detail::generate<float>(unsigned long, rocrand_device::{}_engine*, float*)"
    assert labels(name.format("xorwow"), name.format("philox")) == [
        "generate<float>(xorwow_engine*, ...)",
        "generate<float>(philox_engine*, ...)",
    ]


def test_a_lone_overload_keeps_the_type_that_tells_it_from_unlisted_ones():
    name = "void rocrand_host::detail::generate<float>({}, unsigned long, unsigned long, float*)"
    assert labels(name.format("rocrand_device::philox_engine*")) == ["generate<float>(philox_engine*, ...)"]
    assert labels(name.format("float const*")) == ["generate<float>"]


@pytest.mark.parametrize(
    "name", ["f<" * 5000, "f<" * 5000 + ">" * 5000, "a::" * 30_000, "(" * 9999 + ")", "k" * 10**6]
)
def test_absurd_names_get_short_and_distinct_labels(name):
    first, second = labels(f"{name}1{name}", f"{name}2{name}")
    assert first != second and len(first) < 2 * LONGEST


PIECES = st.sampled_from(
    ["void ", "a::", "f", "<", ">", "(", ")", ", ", "int", "(E)1", "x" * 40, "operator<", " "]
)


@given(st.lists(st.lists(PIECES, min_size=1, max_size=14).map("".join), min_size=1, max_size=8, unique=True))
def test_different_names_get_different_labels(names):
    assert len(set(labels(*names))) == len(names)
