"""The address of `table[i - 9]` lies outside the table, and linked code does not record what it was for."""

import pytest

from tests.kernels.lowlevel import compiled, differences
from tests.support.gpu_code import BARE, compile_hip, diff, statuses

TABLES = """
SPACE float first[16] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16};
SPACE float edited[16] = {21, 22, 23, 777, 25, 26, 27, 28, 29, 30, 31, 32, 33, 34, 35, 36};
SPACE float last[16] = {41, 42, 43, 44, 45, 46, 47, 48, 49, 50, 51, 52, 53, 54, 55, 56};
extern "C" __global__ void others(float* p, long i) { *p = first[i] + last[i]; }
extern "C" __global__ void plain(float* p, long i) { *p = edited[i]; }
extern "C" __global__ void shifted(float* p, long i) { *p = edited[i OFFSET]; }
"""
NEIGHBOUR = """
__constant__ int unrelated[40] = {5};
extern "C" __global__ void added(int* p) { p[TID] = unrelated[TID]; }
"""


def compared(tmp_path, old, new):
    return diff(compile_hip(tmp_path / "a.co", old, *BARE), compile_hip(tmp_path / "b.co", new, *BARE))


@pytest.mark.parametrize("space", ["__constant__", "__device__", "static __device__ const"])
@pytest.mark.parametrize("offset", ["- 9", "- 1", "+ 21", "- 5000", "+ 5000"])
def test_every_kernel_that_might_read_an_edited_table_is_changed(space, offset, tmp_path):
    source = TABLES.replace("SPACE", space).replace("OFFSET", offset)
    found = statuses(compared(tmp_path, source, source.replace("777", "778")))
    assert found == {"others": "unchanged", "plain": "changed", "shifted": "changed"}


def test_the_diff_names_the_table_and_a_new_table_changes_nothing(tmp_path):
    source = TABLES.replace("SPACE", "__constant__").replace("OFFSET", "- 9")
    causes = {
        row.name: row.causes for row in compared(tmp_path, source, source.replace("777", "778")).kernels
    }
    assert causes["shifted"] == ["table edited (possibly read)"]
    assert statuses(compared(tmp_path, source, source + NEIGHBOUR))["shifted"] == "unchanged"


def test_tables_without_symbols(tmp_path):
    source = """
    __device__ inline float look(long i) { const float t[24] = {1, 2, 3, 777, 5, 6, 7, 8, 9}; return t[i]; }
    extern "C" __global__ void own(float* p, long i) { const float t[24] = {9, 8, 7, 6, 5, 4, 3, 2, 1, 9, 8,
        7, 6, 5, 4, 3, 2, 1, 9, 8, 7, 6, 5, 888}; *p = t[i]; }
    extern "C" __global__ void plain(float* p, long i) { *p = look(i); }
    extern "C" __global__ void shifted(float* p, long i) { *p = look(i - 9); }
    """
    assert statuses(compared(tmp_path, source, source.replace("777", "778")))["shifted"] == "changed"
    assert statuses(compared(tmp_path, source, source.replace("888", "889")))["own"] == "changed"


@pytest.mark.parametrize("architecture", ["sm_80", "sm_120"])
@pytest.mark.parametrize("offset", ["- 13", "+ 21"])
def test_in_a_cubin(architecture, offset):
    source = TABLES.replace("SPACE", "__constant__").replace("[i OFFSET]", f"[(i & 63) {offset}]")
    found = differences(compiled(architecture, source), compiled(architecture, source.replace("777", "778")))
    assert (found["plain"], found["shifted"]) == ("changed", "changed")
