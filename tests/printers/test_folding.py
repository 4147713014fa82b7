import pytest
from hypothesis import given
from hypothesis import strategies as st

from triage_printers.folding import fold, glue_family, runs, shorten

LONG = "std::map<int, std::vector<float, std::allocator<float> > >"


@pytest.mark.parametrize(
    ("function", "family"),
    [
        (
            "std::_Function_handler<void (), main::{lambda()#1}>::_M_invoke(std::_Any_data const&)",
            "std::function",
        ),
        ("void std::__invoke_impl<void, void (*&)(int), int>(std::__invoke_other, int&&)", "std::function"),
        ("std::__1::function<void (int)>::operator()(int) const", "std::function"),
        ("pybind11::cpp_function::initialize<f>(f)::{lambda(x&)#3}::operator()(x&) const", "pybind11"),
        (
            "at::Tensor c10::Dispatcher::call<at::Tensor>(H<A (B)> const&) const + 0x57 (0x7f in a.so)",
            "dispatcher",
        ),
        ("at::_ops::add_Tensor::redispatch(c10::DispatchKeySet)", "dispatcher"),
        ("_PyEval_EvalFrameDefault", "CPython"),
        ("cfunction_call.cold", "CPython"),
        ("run(std::function<void ()>)", None),
        ("std::function<void ()> make<c10::Dispatcher::Key>()", None),
        ("at::native::add(at::Tensor const&)", None),
        ("PyInit_my_extension", None),
    ],
)
def test_glue_is_known_by_its_own_name_only(function, family):
    assert glue_family(function) == family


@pytest.mark.parametrize(
    ("function", "short"),
    [
        ("gemm<float, 128>(int)", "gemm<float, 128>(int)"),
        (f"Cache<{LONG}>::find({LONG} const&)", "Cache<...>::find(...)"),
        (f"operator<< <{LONG}>(int)", "operator<< <...>(int)"),
        (f"A<{LONG}>::operator->() const", "A<...>::operator->() const"),
        (f"f<(1 > 2), {LONG}>()", "f<...>()"),
        (
            "f(std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >)",
            "f(std::string)",
        ),
        (f"cut<{LONG}", "cut<...>"),
    ],
)
def test_shorten(function, short):
    assert shorten(function) == short


def test_runs_fold_but_the_innermost_frame_stays():
    stack = ["PyObject_GetAttr", "PyObject_Call", "pybind11::detail::call", "walk", "walk", "main"]
    assert fold(stack) == [
        "PyObject_GetAttr",
        "[2 frames folded: CPython, pybind11]",
        "walk [2 times]",
        "main",
    ]


def test_a_huge_name_is_cut():
    assert fold(["f" + "<" * 5_000_000]) == ["f<...>"]


@given(st.lists(st.sampled_from(["main", "PyObject_Call"]) | st.text("<>()a: ")))
def test_every_frame_is_in_exactly_one_run(stack):
    assert [index for run in runs(stack) for index in range(run.first, run.last + 1)] == list(
        range(len(stack))
    )
