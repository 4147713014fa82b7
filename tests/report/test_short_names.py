import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.names import ck_kernel
from triage.report.short_names import LONGEST, ShortNames


def labels(*names):
    return list(ShortNames(names).values())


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
        "scan<wrapped_scan_config<default_config, tuning<256, 4>>, plus<float>>",
        "scan<wrapped_scan_config<default_config, tuning<256, 8>>, plus<float>>",
    ]


def test_overloads_show_the_parameter_that_differs():
    name = (
        "void rocrand_host::detail::generate<float>(unsigned long long, rocrand_device::{}_engine*, float*)"
    )
    assert labels(name.format("xorwow"), name.format("philox")) == [
        "generate<float>(..., xorwow_engine*, float*)",
        "generate<float>(..., philox_engine*, float*)",
    ]


def test_a_lone_overload_keeps_the_type_that_tells_it_from_unlisted_ones():
    name = "void rocrand_host::detail::generate<float>({}, unsigned long, unsigned long, float*)"
    assert labels(name.format("rocrand_device::philox_engine*")) == ["generate<float>(philox_engine*, ...)"]
    assert labels(name.format("float const*")) == ["generate<float>"]


PARAMETERS = "(int, int const*, int const*, float const*, float*, unsigned long, unsigned long)"


def test_a_few_short_arguments_are_not_worth_dropping():
    name = "void bsrilu0_9_32<64u, 64u, {}u, rocsparse_complex_num<double>, double const*>" + PARAMETERS
    assert labels(name.format(32), name.format(16))[0] == "bsrilu0_9_32<64u, 64u, 32u, ...>"


def test_dots_stand_where_arguments_were_dropped():
    name = "void merge<unsigned long long*, unsigned int*, {}, unsigned long long*, unsigned int*, {}>()"
    assert labels(name.format(1, 2), name.format(3, 4)) == ["merge<..., 1, ..., 2>", "merge<..., 3, ..., 4>"]


ARGUMENTS = st.recursive(
    st.sampled_from(["1u", "64u", "true", "float*", "unsigned long long const*"]),
    lambda inner: st.lists(inner, min_size=1, max_size=4).map(lambda each: f"pair<{', '.join(each)}>"),
    max_leaves=6,
)


@given(st.lists(st.lists(ARGUMENTS, min_size=3, max_size=5), min_size=1, max_size=4))
def test_a_label_is_its_name_with_dots_for_all_that_is_missing(instances):
    functions = list(dict.fromkeys(f"scan<{', '.join(arguments)}>" for arguments in instances))
    short = labels(*(f"void {function}{PARAMETERS}" for function in functions))
    for function, label in zip(functions, short, strict=True):
        assert re.fullmatch(".+".join(map(re.escape, label.split("..."))), function)


@pytest.mark.parametrize(
    ("function", "label"),
    [
        ("rocprim::detail::reduce_by_key::kernel<4>", "reduce_by_key::kernel<4>"),
        ("rocprim::ROCPRIM_400000_NS::detail::scan_kernel<4>", "scan_kernel<4>"),
        ("softmax::detail::forward_kernel<4>", "softmax::forward_kernel<4>"),
        ("(anonymous namespace)::softmax::run<4>", "softmax::run<4>"),
        ("at::native::mbtopk::gatherTopK<4>", "mbtopk::gatherTopK<4>"),
        ("at::native::elementwise_kernel<4>", "elementwise_kernel<4>"),
        ("lib::for_each<lib::gelu::Functor>", "for_each<gelu::Functor>"),
        ("lib::for_each<main::'lambda'(int)>", "for_each<main::'lambda'(int)>"),
    ],
)
def test_a_namespace_that_carries_the_meaning_stays(function, label):
    assert labels(f"void {function}{PARAMETERS}") == [label]


def test_namesakes_keep_the_namespaces_that_tell_them_apart():
    assert labels(f"void cpu::scan<1>{PARAMETERS}", f"void gpu::scan<2>{PARAMETERS}") == [
        "cpu::scan<1>",
        "gpu::scan<2>",
    ]
    assert labels(f"void a::scan<old::plus>{PARAMETERS}", f"void a::scan<fast::plus>{PARAMETERS}") == [
        "scan<old::plus>",
        "scan<fast::plus>",
    ]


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


def test_a_short_name_in_an_anonymous_namespace_loses_its_return_type_too():
    name = "void (anonymous namespace)::scale<1>(float*)"
    assert ShortNames([name])[name] == "(anonymous namespace)::scale<1>(float*)"
