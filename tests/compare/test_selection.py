"""--kernel takes a regular expression, or a name as triage printed it."""

import pytest

from tests.support.names import ck_kernel
from triage.compare.selection import Selection
from triage.model.errors import TriageError
from triage.model.kernel import Kernel
from triage.report.short_names import ShortNames

TAIL = (
    "float, rocsparse::complex<double>, unsigned long long, std::integral_constant<bool, true>>(int, int, "
    "float const*, rocsparse::complex<double> const*, unsigned long long*, rocsparse_index_base_)"
)
NAMES = [
    "scale(float*)",
    "scale(float*, int)",
    "void axpy<double>(int, double const*, double*)",
    "void axpy<float>(int, float const*, float*)",
    "(anonymous namespace)::clear(float (&) [4])",
    *(f"void rocsparse::detail::bsrilu0<{a}u, 64u, {b}u, {TAIL}" for a in (32, 64) for b in (16, 32)),
    *(
        f"void host::detail::generate<1u, unsigned int, poisson<(discrete_method){n}, false>, {TAIL}"
        for n in (1, 2)
    ),
    *(f"void reduce_by_key::kernel<{space}::Tile, {TAIL}" for space in ("dense", "sparse")),
    *(
        ck_kernel(MPerBlock=m, NPerBlock=n, GemmSpec=f"(ck::GemmSpecialization){spec}")
        for m, n, spec in ((128, 64, 0), (64, 128, 0), (128, 64, 7))
    ),
]


def kernel(name, **fields):
    return Kernel(name=name, symbol=f"_Z{len(name)}", target="gfx90a", origin="a.so", stages=(), **fields)


def selected(text):
    return [name for name in NAMES if Selection(text).keeps(kernel(name))]


@pytest.mark.parametrize("name", NAMES, ids=range(len(NAMES)))
def test_a_whole_or_shortened_name_selects_its_kernel(name):
    label = ShortNames(NAMES)[name]
    assert name in selected(ShortNames([name])[name])
    assert selected(name) == selected(label) == selected(f"{label}  [gfx90a, gfx942]") == [name]


def test_regular_expressions_still_work():
    assert selected("axpy<(float|half)>") == [NAMES[3]]
    assert selected("^scale|clear") == [*NAMES[:2], NAMES[4]]
    with pytest.raises(TriageError, match="no regular expression"):
        Selection("*scale")


@pytest.mark.parametrize(
    ("label", "blocks"),
    [
        ("attend (BLOCK=64)", ["64"]),
        ("attend (BLOCK=64 -> 128, num_warps=4)", ["64", "128"]),
        ("attend (BLOCK=6)", []),
    ],
)
def test_a_specialisation_is_selected_by_its_constants(label, blocks):
    kernels = {n: kernel("attend", variant=(("BLOCK", n), ("num_warps", "4"))) for n in ("64", "128", "640")}
    assert [block for block, each in kernels.items() if Selection(label).keeps(each)] == blocks
