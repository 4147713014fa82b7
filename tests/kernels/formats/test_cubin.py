import re
import subprocess
from functools import cache

import pytest

from tests.kernels.lowlevel import (
    CUBINS,
    SOURCE,
    assemble,
    changed_lines,
    compared,
    compiled,
    differences,
    edited,
    read,
    short,
    shown,
)
from tests.support.command import run, tool
from triage.containers.blob import Bytes
from triage.kernels.formats.cubin.image import Image
from triage.kernels.formats.cubin.operands import Code
from triage.kernels.reader import Context

LINKED = [name for name in CUBINS if "rdc" not in name]
# Every way to a __constant__ variable that leaves no offset in the instruction that reads it.
INDIRECT = """
#include <stdio.h>
__constant__ float far[100] = {1, 2, 3};
extern "C" __global__ void escape(const float** out) { *out = far; }
extern "C" __global__ void before(float* x) { x[LANE] = far[LANE - 3]; }
extern "C" __global__ void uniform(float* x, int n) { x[LANE] = far[n]; }
extern "C" __global__ void either(float* x, int n) { x[LANE] = (n > 3 ? far : weights)[LANE]; }
extern "C" __global__ void sum(float* x, int n) { for (int i = 0; i < n; ++i) x[LANE] += far[i + 9] * x[i]; }
extern "C" __global__ void say(int* x) { printf("lane %d", x[LANE]); }
"""


@cache
def indirect(architecture, *edits):
    return compiled(architecture, edited(SOURCE + INDIRECT, *edits))


@pytest.mark.parametrize("architecture", LINKED)
def test_resources_are_those_that_ptxas_reports(architecture, tmp_path):
    (tmp_path / "k.ptx").write_bytes(compiled("ptx"))
    command = [tool("ptxas"), "-v", CUBINS[architecture], "k.ptx", "-o", "k.cubin"]
    report = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    kernels = read((tmp_path / "k.cubin").read_bytes()).kernels
    assert len(kernels) == 13
    for unit in kernels:
        entry = report.partition(f"entry function '{unit.symbol}'")[2].partition("Compiling")[0]
        patterns = (r"Used (\d+) registers", r"(\d+) bytes smem", r"(\d+) bytes stack frame")
        expected = [int(match[1]) if (match := re.search(pattern, entry)) else 0 for pattern in patterns]
        assert [unit.resources.vgpr, unit.resources.lds, unit.resources.scratch] == expected, unit.name
        assert unit.target == architecture


@pytest.mark.parametrize("architecture", LINKED)
def test_constant_operands_are_decoded_as_nvdisasm_does(architecture, tmp_path):
    (tmp_path / "k.cubin").write_bytes(indirect(architecture))
    sections = re.split(r"\.section\s+([^,]+),", run(tool("nvdisasm"), "-c", tmp_path / "k.cubin"))
    image = Image(Bytes(indirect(architecture)))
    operand = re.compile(r"/\*(\w+)\*/.*c\[0x([34])\] ?\[(U?R\d+)?\+?(?:0x(\w+)|U?RZ)?\]")
    count = 0
    for name, text in zip(sections[1::2], sections[2::2], strict=True):
        expected = [
            (int(position, 16), int(bank), int(offset or "0", 16), bool(index))
            for position, bank, index, offset in operand.findall(text)
        ]
        assert [r for r in Code(image.contents(image.named[name])).reads() if r.bank in (3, 4)] == expected
        count += len(expected)
    assert count > 15


@pytest.mark.parametrize("architecture", LINKED)
def test_a_table_is_reached_through_computed_addresses(architecture):
    found = differences(indirect(architecture), indirect(architecture, ("{1, 2, 3}", "{1, 2, 4}")))
    assert found == dict.fromkeys(["escape", "before", "uniform", "either", "sum"], "changed")


@pytest.mark.parametrize("architecture", LINKED)
def test_printf_is_followed_to_its_format_wherever_the_addresses_lie(architecture):
    new = indirect(architecture, ("lane %d", "wave %d"))
    assert differences(indirect(architecture), new) == {"say": "changed"}
    more = ("// first", '__device__ int calls; extern "C" __global__ void first() { ++calls; }')
    assert differences(indirect(architecture), indirect(architecture, more)) == {"first": "added"}


def test_dynamic_shared_memory_in_a_new_kernel_changes_no_other():
    more = 'extern "C" __global__ void first(int* x) { extern __shared__ int pool[]; *x = pool[LANE]; }'
    assert differences(compiled("sm_90a"), compiled("sm_90a", SOURCE + more)) == {"first": "added"}


def test_a_changed_constant_is_one_line_of_sass():
    ptx = compiled("ptx").decode()
    new = assemble(edited(ptx, ("0f3FE00000", "0f3FF00000")).encode(), "-arch=sm_80")
    removed, added = changed_lines(compiled("sm_80"), new)
    assert re.fullmatch(r"-  FMUL R\d+, R\d+, 1.75", removed)
    assert re.fullmatch(r"\+  FMUL R\d+, R\d+, 1.875", added)


def test_sass_names_what_it_reads_and_calls():
    snapshot = read(compiled("sm_80"))
    assert "c[0x3][gain]" in shown(snapshot, "amplify")
    assert "0000a03f" in shown(snapshot, "amplify")
    assert re.search(r"CALL\S* `\(\.L\d\)", shown(snapshot, "tone"))
    assert "MAX_THREADS 256 1 1" in shown(snapshot, "scale")
    assert "_INTERNAL_" not in shown(read(compiled("sm_80-rdc")), "tone")


def test_without_nvdisasm_the_verdict_stands_and_the_detail_is_a_gap():
    sources = (SOURCE, edited(SOURCE, ("1.75f", "1.875f")))
    comparison = compared(*(read(compiled("sm_80", source), Context()) for source in sources), diffs=None)
    assert [(short(row.name), row.status) for row in comparison.kernels] == [("scale", "changed")]
    assert comparison.complete
    assert [(gap.hides, "nvdisasm was not found" in gap.message) for gap in comparison.gaps] == [
        ("detail", True)
    ]


def test_the_folders_of_the_build_are_replaced_in_strings():
    ptx = compiled("ptx").decode()
    string = re.search(r"\$str\[\d+\] = \{.*\}", ptx)[0]

    def built_in(root):
        path = f"{root}/kernels.cu".encode()
        text = ptx.replace(string, f"$str[{len(path) + 1}] = {{{', '.join(map(str, path))}}}")
        return read(assemble(text.encode(), "-arch=sm_80"), Context(roots=((root, "$SOURCE"),)))

    assert differences(built_in("/a"), built_in("/somewhere/else")) == {}
