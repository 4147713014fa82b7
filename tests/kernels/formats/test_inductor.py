import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.kernels.dumps import (
    changed_lines,
    changes,
    diff,
    edited,
    mutated,
    one_of,
    randoms,
    read,
    sample,
    shuffled_names,
    unnoticed_cuts,
)

TRITON = sample("corpus/inductor-prepend/new/output_code.py")
CPP = sample("corpus/inductor-constant/old/output_code.py")
WRAPPER = sample("dumps/cpp_wrapper.txt")
SAMPLES = {"triton": TRITON, "cpp": CPP, "wrapper": WRAPPER}
samples = one_of(SAMPLES)


@pytest.mark.parametrize("text", [CPP, WRAPPER], ids=["python", "c++"])
def test_kernels_and_launch_code(text):
    snapshot = read(text)
    assert [kernel.stem for kernel in snapshot.kernels] == [
        "cpp_fused_mul_relu",
        "cpp_fused_tanh",
        "cpp_fused_amax",
    ]
    assert [unit.symbol for unit in snapshot.outside] == ["call"]
    assert changes(text, edited(text, "1.75", "1.5")) == {"cpp_fused_mul_relu_0": "changed"}


@pytest.mark.parametrize(("kind", "cc", "target"), [("hip", "'gfx942'", "gfx942"), ("cuda", "90", "sm_90")])
def test_the_target(kind, cc, target):
    text = TRITON.replace("type='cpu'", f"type='{kind}'").replace("cc=''", f"cc={cc}")
    assert {kernel.target for kernel in read(text).kernels} == {target}


def test_nothing_is_run(tmp_path):
    text = edited(TRITON, "import torch\n", f"open({str(tmp_path / 'ran')!r}, 'w')\n")
    assert changes(TRITON, text) == {"call": "outside"}
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("tmp0 * tmp1", "tmp1 * tmp1", {"triton_poi_fused_mul_relu_1": "changed"}),
        ("{'x': 256}", "{'x': 512}", {"triton_poi_fused_tanh_2": "changed"}),
        ("'evict_first'", "'evict_last'", {"triton_per_fused_amax_3": "changed"}),
        ("mm(buf3, buf2,", "mm(buf2, buf3,", {"call": "outside"}),
        ("run(buf5, 256", "run(buf5, 128", {"call": "outside"}),
        ("'backend_hash': '9F", "'backend_hash': '00", {}),
        ("'force_disable_caches': True", "'force_disable_caches': False", {}),
        ("times=10", "times=99", {}),
    ],
)
def test_edits(old, new, expected):
    assert changes(TRITON, edited(TRITON, old, new)) == expected


def test_a_diff_names_the_setting_that_differs():
    lines = changed_lines(
        diff(TRITON, edited(TRITON, "'enable_fp_fusion': True", "'enable_fp_fusion': False"))
    )
    assert [line[1:].strip() for line in lines] == ["'enable_fp_fusion': True,", "'enable_fp_fusion': False,"]


def test_a_pragma_is_no_comment():
    assert changes(CPP, edited(CPP, "GCC ivdep", "omp simd")) == {"cpp_fused_amax_2": "changed"}


def test_a_block_comment_hides_no_code():
    old = edited(CPP, "auto tmp1 =", "/* it's at https://x { */ auto tmp1 = 2 *")
    assert changes(old, edited(old, "= 2 *", "= 3 *")) == {"cpp_fused_mul_relu_0": "changed"}
    assert changes(old, edited(old, "it's at", "see")) == {}


def test_a_python_kernel_of_any_compiler_keeps_its_divisors():
    old = edited(TRITON, "tmp0 * tmp1", "tmp0 // 2").replace(".triton(", ".nv_universal_gemm(")
    assert changes(old, edited(old, "// 2", "// 4")) == {"triton_poi_fused_mul_relu_1": "changed"}


def test_a_grid_counts_though_the_compiled_kernel_is_the_same():
    ttir = "module {\ntt.func public @triton_poi_fused_cos_0() {\ntt.return\n}\n}\n"
    grids = (edited(TRITON, "'Grid1D'", f"'FixedGrid', 'fixed_grid': [{n}, 1, 1]") for n in (4, 8))
    folders = ({"output_code.py": text, "k/triton_poi_fused_cos_0.ttir": ttir} for text in grids)
    assert changes(*folders) == {"call": "outside"}


def test_the_cache_folder_of_a_header_does_not_count():
    header = "<torch/csrc/inductor/cpp_prefix.h>"
    assert changes(*(CPP.replace(header, f'"/{user}/pi/c{"pi" * 25}.h"') for user in "ab")) == {}


def test_kernels_that_trade_places_change_the_launch_code():
    old = TRITON.replace("triton_poi_fused_cos_0", "triton_poi_fused_tanh_0")
    new = re.sub(r"tanh_([02])(?=\.run)", lambda match: f"tanh_{2 - int(match[1])}", old)
    assert changes(old, new) == {"call": "outside"}


def test_a_graph_with_no_kernels_is_a_unit():
    old = re.sub(r"(?s)cpp_fused_\w+ = .*?\n'''\)", "", CPP)
    assert changes(old, edited(old, "mm(buf0, arg1_1", "mm(arg1_1, buf0")) == {"call": "changed"}


def test_the_autotuning_block_repeats_the_kernels():
    kernels = TRITON[TRITON.index("# kernel path") : TRITON.index("async_compile.wait")]
    block = f'r"""\nCompile-time auto-tuning block: \n{kernels}tune()\n"""\n'
    assert len(read(block + TRITON).kernels) == 4
    assert len(read(block + WRAPPER).kernels) == 4 + 3


def test_a_log_reads_like_the_file():
    lines = ["Output code: ", *TRITON.splitlines(), "Output code written to: x.py"]
    log = "".join(f"V0101 00:00:00.0 7 graph.py:1] [0/0] [__output_code] {line}\n" for line in lines)
    assert changes(TRITON, "a warning\n" + log) == {}


def test_a_cut_leaves_the_whole_kernels_and_a_gap():
    snapshot = read(TRITON[: TRITON.index("libdevice.tanh")])
    assert [kernel.symbol for kernel in snapshot.kernels] == [
        "triton_poi_fused_cos_0",
        "triton_poi_fused_mul_relu_1",
    ]
    assert [gap.hides for gap in snapshot.gaps] == ["kernels"]


@pytest.mark.parametrize("name", SAMPLES)
def test_only_the_benchmark_can_be_cut_unnoticed(name):
    text = SAMPLES[name]
    end = len(text[: text.index("def get_args")].rstrip())
    assert all(cut >= end for cut in unnoticed_cuts(text, "output_code.py", count=60))


@settings(max_examples=30)
@given(samples, randoms)
def test_names_and_comments_never_count(text, random):
    noisy = shuffled_names(text, r"\btmp\d+\b", "value{}", random)
    noisy = shuffled_names(noisy, r"(?:(?<=relu_)|(?<=tanh_)|(?<=amax_))\d\b", "{}", random)
    if text is not WRAPPER:
        noisy = shuffled_names(noisy, r"\b(?:buf\d+|arg\d_1)\b", "buf{}", random)
    noisy = re.sub(r"(?<=\s)# .*", lambda _: f"# {random.random()} (it's", noisy)
    assert changes(text, noisy.replace("\n", "\r\n")) == {}


@settings(max_examples=10)
@given(randoms)
def test_the_order_of_kernels_never_counts(random):
    head, *kernels, tail = re.split(r"(?m)^(?=# kernel path|async_compile.wait)", TRITON)
    assert changes(TRITON, head + "".join(random.sample(kernels, len(kernels))) + tail) == {}


@given(
    samples,
    st.sampled_from([r"(?:tl|vec)(?:\.|::)\w+", r"[(=] ?\d+", r"\*fp32|<float", r"'num_load': |#include <"]),
    randoms,
)
def test_an_operation_constant_type_or_attribute_always_counts(text, pattern, random):
    code = re.sub(r"(?m)(?:# |// ).*", "", text[: text.index("def get_args")])
    assert changes(code, mutated(code, pattern, random))
