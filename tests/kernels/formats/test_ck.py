import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.kernels.dumps import changed_lines, changes, diff, read, unnoticed_cuts
from triage.kernels.naming.ck_templates import TEMPLATES, argument_names

FIELDS = {
    "a_layout": "Row",
    "b_layout": "Col",
    "ds_layouts": (),
    "a_element_dtype": "F16",
    "gemm_specialization": "GemmSpecialization::Default",
    "block_size": 256,
    "m_per_block": 128,
    "n_per_block": 128,
    "k_per_block": 64,
    "a_k1": 8,
    "a_block_transfer_src_access_order": (1, 0, 2),
    "c_shuffle_block_transfer_scalar_per_vector_n_per_block": (8,),
    "block_gemm_pipeline_version": "BlockGemmPipelineVersion::v3",
    "a_compute_dtype": None,
}
INSTANCES = [FIELDS, FIELDS | {"m_per_block": 256, "n_per_block": 32}, FIELDS | {"a_k1": 4}]


def printed(instances, separator=", "):
    calls = (separator.join(f"{name}={value!r}" for name, value in fields.items()) for fields in instances)
    return f"[{separator.join(f'CKBatchedGemmOperation({call})' for call in calls)}]\n"


def test_an_instance_is_a_unit():
    kernels = read(printed(INSTANCES)).kernels
    assert len(kernels) == 3
    assert kernels[0].name == "CKBatchedGemmOperation<Row, Col, F16, Default, 256, 128x128x64, v3>"


def test_an_added_instance():
    assert list(changes(printed(INSTANCES[1:]), printed(INSTANCES)).values()) == ["added"]


@settings(max_examples=20)
@given(st.permutations(INSTANCES), st.sampled_from([",", ",\r\n    ", ",  # a note)\n"]))
def test_order_and_layout_never_count(instances, separator):
    assert changes(printed(INSTANCES), printed(instances, separator).replace("'", '"')) == {}


@given(st.integers(0, 2), st.sampled_from(list(FIELDS)))
def test_a_diff_names_the_field_that_differs(index, field):
    instances = [fields | {field: 77} if at == index else fields for at, fields in enumerate(INSTANCES)]
    comparison = diff(printed(INSTANCES), printed(instances))
    assert [row.status for row in comparison.kernels] == ["changed"]
    assert [line[1:].split(" = ")[0] for line in changed_lines(comparison)] == [field, field]


def test_a_cut_leaves_the_whole_instances_and_a_gap():
    text = printed(INSTANCES)
    snapshot = read(text[:-40])
    assert len(snapshot.kernels) == 2 and [gap.hides for gap in snapshot.gaps] == ["kernels"]
    assert all(not text[cut:].strip() for cut in unnoticed_cuts(text))


def test_damage_is_named():
    assert "not a Composable Kernel instance" in read(printed(INSTANCES) + "1 + 1").gaps[0].message


@pytest.mark.parametrize(
    ("template", "count", "index", "name"),
    [
        ("ck::GridwiseGemm_xdl_cshuffle_v3", 46, 13, "MPerBlock"),
        ("ck::GridwiseGemm_xdl_cshuffle_v3", 52, 28, "AThreadTransferSrcResetCoordinateAfterRun"),
        ("ck::GridwiseGemm_xdl_cshuffle_v3", 53, 52, "#53"),
        ("GridwiseGemmMultiD_xdl_cshuffle_v3", 50, 45, "BlkGemmPipelineVer"),
        ("DeviceBatchedGemmMultiD_Xdl_CShuffle_V3", 48, 47, "LDSTypeB"),
        ("DeviceBatchedGemmMultiD_Wmma_CShuffleV3", 46, 20, "MPerWmma"),
        ("ck::kernel_gemm_xdl_cshuffle_v3_2lds", 5, 4, "TailNum"),
    ],
)
def test_argument_names(template, count, index, name):
    names = argument_names(template, count)
    assert len(names) == count and names[index] == name


@pytest.mark.parametrize(
    ("template", "count"),
    [("std::vector", 0), ("GridwiseGemm_xdl_cshuffle_v3", 20), ("kernel_gemm_xdl_cshuffle_v3", 6)],
)
def test_an_unknown_declaration_gets_no_names(template, count):
    assert argument_names(template, count) is None


def test_no_template_repeats_a_name():
    assert all(len(set(names.split())) == len(names.split()) for names in TEMPLATES.values())
