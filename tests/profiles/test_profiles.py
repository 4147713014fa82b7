"""Each sample is written after its profiler's own documentation or source."""

import gzip
import json
import re
import sqlite3

import pytest

from triage.kernels.naming.mangling import demangle
from triage.model.errors import TriageError
from triage.profiles.matching import NameIndex
from triage.profiles.reading import read_profile

GEMM = "void gemm<float, 4>(float const*, int)"
EXPECTED = {GEMM: (2, 3000), "copy": (1, 1000)}
ROCPROF = f"""\
"Name","Calls","TotalDurationNs","AverageNs","Percentage"
"{GEMM}",2,3000,1500,75.0
"copy",1,1000,1000,25.0
"""
NSYS_HEADINGS = "Time (%),Total Time (us),Instances,Avg (us),Med (us),Min (us),Max (us),StdDev (us),Name"
LAUNCHES = [(GEMM, 100, 1100), ("copy", 2000, 3000), (GEMM, 5000, 7000)]
TRACE = {
    "traceEvents": [
        {"ph": "M", "name": "process_name", "args": {"name": "python"}},
        {"ph": "X", "cat": "cpu_op", "name": "aten::mm", "dur": 99},
        {"ph": "X", "cat": "gpu_memcpy", "name": "Memcpy HtoD", "dur": 99},
        *(
            {"ph": "X", "cat": "kernel", "name": name, "dur": (end - start) / 1000}
            for name, start, end in LAUNCHES
        ),
    ]
}
SAMPLES = {
    "stats": ROCPROF.encode(),
    "stats from a spreadsheet": re.sub(",(?! )", ";", ROCPROF).replace("\n", "\r\n").encode("utf-16"),
    "kernel trace": "".join(
        [
            '"Kind","Agent_Id","Kernel_Name","Start_Timestamp","End_Timestamp","VGPR_Count"\n',
            *(f'"KERNEL_DISPATCH","Agent 4","{name}",{start},{end},8\n' for name, start, end in LAUNCHES),
        ]
    ).encode(),
    "nsys csv": f"""\
Processing [report.sqlite] with [cuda_api_sum.py]...
Time (%),Total Time (ns),Num Calls,Name
100.0,7,1,cudaMalloc

Processing [report.sqlite] with [cuda_gpu_kern_sum.py]...
{NSYS_HEADINGS}
75.0,3.0,2,1.5,1.5,1,2,0.7,"{GEMM}"
25.0,1.0,1,1,1,1,1,0.0,copy

Processing [report.sqlite] with [cuda_gpu_mem_time_sum.py]...
""".encode(),
    "nsys columns": f"""\
 ** CUDA GPU Kernel Summary (cuda_gpu_kern_sum):

 Time (%)  Total Time (ns)  Instances  Avg (ns)                   Name
 --------  ---------------  ---------  --------  --------------------------------------
     75.0            3,000          2   1,500.0  {GEMM}
     25.0            1,000          1   1,000.0  copy

""".encode(),
    "pytorch": json.dumps(TRACE, indent=1).encode(),
    "pytorch gzip": gzip.compress(json.dumps(TRACE).encode()),
}  # fmt: skip


def times(path):
    return {name: (time.calls, time.total_ns) for name, time in read_profile(path).times.items()}


@pytest.mark.parametrize("sample", SAMPLES)
def test_each_format_gives_the_same_times(tmp_path, sample):
    (tmp_path / "profile").write_bytes(SAMPLES[sample])
    assert times(tmp_path / "profile") == EXPECTED


def test_a_rocpd_database_is_read_and_left_as_it_is(tmp_path):
    path = tmp_path / "my results?.db"
    with sqlite3.connect(path) as database:
        database.execute('CREATE TABLE dispatch (display_name, start, "end")')
        database.execute(
            'CREATE VIEW kernels AS SELECT display_name AS name, "end" - start AS duration FROM dispatch'
        )
        database.executemany("INSERT INTO dispatch VALUES (?, ?, ?)", LAUNCHES)
    before = path.read_bytes()
    assert (times(path), path.read_bytes(), len(list(tmp_path.iterdir()))) == (EXPECTED, before, 1)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "no table of kernels"),
        (b"a,b\n1,2\n", "no table of kernels"),
        (ROCPROF[:-15].encode(), "a row has"),
        (ROCPROF[:70].encode(), "cut short"),
        (ROCPROF.replace("3000", "nan").encode(), "the time of"),
        (json.dumps(TRACE).encode()[:-9], "truncated"),
        (SAMPLES["pytorch gzip"][:-20], "truncated"),
        (b'{"traceEvents": []}', "holds no kernel times"),
        (b"SQLite format 3\0" + bytes(200), "not a database"),
    ],
)
def test_a_bad_profile_is_refused_with_its_cause(tmp_path, data, cause):
    (tmp_path / "profile").write_bytes(data)
    with pytest.raises(TriageError, match=cause):
        read_profile(tmp_path / "profile")


SYMBOLS = [
    "_Z4gemmIfLi4EEvPKT_i",
    "_Z4gemmIfLi8EEvPKT_i",
    "_ZN2ck4scanILb1ELj2EEEvPf",
    "_Z4fillPf",
    "add_kernel",
]


@pytest.mark.parametrize(
    ("profiled", "found"),
    [
        ("_Z4gemmIfLi4EEvPKT_i.kd", [0]),
        (f"{GEMM} [clone .kd]", [0]),
        (f"{GEMM} (.kd)", [0]),
        ("void gemm<float, (int)8>(const T1 *, int)", [1]),
        ("void ck::scan<(bool)1, (unsigned int)2>(float *)", [2]),
        ("void gemm<float, (int)4>(co…", [0]),
        ("gemm", [0, 1]),
        ("scan", [2]),
        ("add_kernel.kd", [4]),
        ("fill(double*)", []),
        ("void gemm<float, 16>(float const*, int)", []),
        ("__amd_rocclr_copyBuffer", []),
    ],
)
def test_names_as_profilers_spell_them(profiled, found):
    index = NameIndex((symbol, demangle(symbol)) for symbol in SYMBOLS)
    assert index.symbols_for(profiled) == {SYMBOLS[number] for number in found}
