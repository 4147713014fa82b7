"""What a finding says beyond its message, and the table of calls."""

import pytest

from tests.findings.cases import CASES, corpus_log, found, scanned
from triage.compare.logs.calls import compare_calls


def of_corpus(prefix):
    return scanned(corpus_log(prefix).read_bytes())


def calls(log):
    return [(call.function, call.arguments, call.count) for call in scanned(log).calls]


def test_a_warning_has_its_targets_notes_and_place_in_the_log():
    in_header, in_macro, _ = of_corpus("02").findings
    assert (in_header.targets, in_header.log_line) == (["gfx1030", "gfx90a", "host"], 3)
    assert (in_macro.callee, in_macro.dropped_type) == ("hipDeviceSynchronize", "hipError_t")
    assert "note: expanded from macro 'GPU_CALL'" in in_macro.excerpt


def test_gcc_says_where_a_template_was_used():
    assert "src/arena.cpp:11:10:   required from here" in of_corpus("01").findings[6].excerpt


def test_a_warning_of_one_target_names_only_that():
    totals = "{} warnings generated when compiling for {}.\n".format
    log = "a.hip:1:1: warning: a\n" + totals(1, "gfx90a") + "a.hip:1:1: warning: a\na.hip:2:1: warning: b\n"
    assert [f.targets for f in found(log + totals(2, "host"))] == [["gfx90a", "host"], ["host"]]


@pytest.mark.parametrize("path", ["/w/src/lib/a.h", "../src/lib/a.h", "/w/build/../src/./lib/a.h", "lib/a.h"])
def test_paths_become_relative_to_the_roots(path):
    (finding,) = found(f"{path}:1:1: warning: lambda at /w/src/b.h:3:1\n", ["/w/src/", "/w/build"])
    assert (finding.file, finding.message) == ("lib/a.h", "lambda at b.h:3:1")


def test_a_fingerprint_survives_a_move():
    log = "{}/a.cpp:{}:1: warning: unused variable 'n'\n".format
    assert found(log("/x", 1))[0].fingerprint == found(log("/y", 9))[0].fingerprint


@pytest.mark.parametrize(
    ("case", "wanted", "present"),
    [("17", "gfx1032", "gfx90a"), ("19", "gfx1150", "gfx1030, gfx1100, gfx90a, gfx942")],
)
def test_a_missing_code_object_names_the_targets(case, wanted, present):
    (finding,) = [finding for finding in of_corpus(case).findings if finding.targets]
    assert f"The GPU is {wanted}, and there is code for {present}." in finding.hint


@pytest.mark.parametrize(
    ("case", "advice"),
    [
        ("14", "AMD_SERIALIZE_KERNEL=3"),
        ("15", "rocminfo"),
        ("16", "rocgdb"),
        ("20", "iommu=pt"),
        ("21", "dmesg"),
    ],
)
def test_well_known_failures_get_a_next_step(case, advice):
    assert any(advice in (finding.hint or "") for finding in of_corpus(case).findings)


def test_equal_stacks_of_many_ranks_are_grouped():
    lines = CASES["25-sanitizer"][0].decode().splitlines()
    log = "".join(f"[rank{r}]: {line.replace('0x60', f'0x{r}0')}\n" for line in lines for r in range(12))
    (finding,) = found(log)
    assert (finding.count, finding.ranks) == (12, [str(rank) for rank in range(12)])
    assert len(found(log.replace("in main", "in other", 1))) == 2


def test_tracebacks_interleaved_over_megabytes_stay_whole():
    frames = [f'  File "/{"deep/" * 30}a.py", line {n + 1}, in f{n}' for n in range(60)]
    lines = ["Traceback (most recent call last):", *frames, "ValueError: bad shape"]
    (finding,) = found("".join(f"[rank{rank}]: {line}\n" for line in lines for rank in range(256)))
    assert (finding.message, finding.count, len(finding.stack)) == ("ValueError: bad shape", 256, 60)


def test_a_stack_starts_at_the_cause():
    assert of_corpus("24").findings[0].stack[0] == "?? in libLLVM.so.19.1"
    assert of_corpus("23").findings[1].stack[:2] == ["per_block", "main"]
    assert of_corpus("13").findings[1].stack[0] == "run (backend.py)"


def test_the_calls_of_each_library():
    tables = {call.function: call.arguments for case in ("18", "19", "22") for call in of_corpus(case).calls}
    assert tables["miopenSetTensorDescriptor"] == {
        "dataType": "1",
        "nbDims": "4",
        "dim.values": "{ 2 64 96 96 }",
    }
    assert tables["MIOpenDriver conv"]["H"] == "96"
    assert tables["rocblaslt_matrix_layout_create"] == {
        "type": "R_16F",
        "rows": "512",
        "cols": "128",
        "ld": "512",
    }
    assert [tables["rocblas_sgemm"][name] for name in ("transB", "m", "n", "k")] == ["T", "512", "128", "64"]
    assert tables["rocblas-bench gemm"]["transposeB"] == "T"
    assert tables["cudnnSetTensorNdDescriptor"]["dimA"] == "[2,2,2,2,2,2,2,2]"
    assert tables["cublasGetProperty"] == {"type": "0"}
    assert tables["cublasLtCreate"] == {}


def test_times_handles_and_threads_do_not_tell_calls_apart():
    matmul = (
        "[2026-03-09 08:31:1{0}][HIPBLASLT][5{0}][Trace][rocblaslt_matmul] A=0x7efa9480000{0} "
        "Adesc=[type=R_32F rows=24] bias=0 alpha=1 stream=0x73ed6b{0}\n"
        "node7:1{0}:1{0} [{0}] NCCL INFO AllReduce: opCount {0} sendbuff 0x7f{0} recvbuff 0x7f{0} count 64 "
        "datatype 7 op 0 root 0 comm 0x5{0} [nranks=8] stream 0x6{0}\n"
        "MIOpen(HIP): Info [FindConvFwdAlgorithm] FW Chosen Algorithm: GemmFwdRest , 512, 0.8{0}\n"
        "- {{ rocblas_function: \"rocblas_sgemm\", transA: 'N', M: 8, call_count: {0} }}\n"
    )
    assert calls(matmul.format(1) + matmul.format(2)) == [
        ("rocblaslt_matmul", {"Adesc.type": "R_32F", "Adesc.rows": "24", "bias": "0", "alpha": "1"}, 2),
        ("AllReduce", {"count": "64", "datatype": "7", "op": "0", "root": "0", "nranks": "8"}, 2),
        ("chosen algorithm", {"direction": "FW", "solver": "GemmFwdRest", "workspace": "512"}, 2),
        ("rocblas_sgemm", {"transA": "N", "M": "8"}, 3),
    ]


def test_nested_and_interleaved_call_blocks():
    cudnn = (
        "I! CuDNN (v8902) function cudnnConvolutionForward() called:\n"
        "i!     handle: type=cudnnHandle_t; streamId=(nil) (defaultStream);\n"
        "i!     xDesc: type=cudnnTensorDescriptor_t:\ni!         dimA: type=int; val=[1,3];\n"
        "i!     xData: location=dev; addr=0x7f196b8b58d0;\ni!     algo: type=algo_t; val=GEMM (2);\n"
    )
    assert calls(cudnn) == [("cudnnConvolutionForward", {"xDesc.dimA": "[1,3]", "algo": "GEMM (2)"}, 1)]
    block = ["miopenStatus_t miopenSet(int){", "\tn = @", "}"]
    miopen = "".join(f"{t} MIOpen(HIP): {line.replace('@', t)}\n" for line in block for t in ("11", "22"))
    assert calls(miopen) == [("miopenSet", {"n": "11"}, 1), ("miopenSet", {"n": "22"}, 1)]


def test_calls_against_a_baseline():
    bench = "hipblaslt-bench -m {} --alpha -1 --solution_index {}\n".format
    old = scanned(bench(8, 1) + bench(16, 2) + bench(32, 3) + "rocblas_sscal,4\n").calls
    new = scanned(bench(8, 1) * 2 + bench(32, 9) + bench(16, 7) + "rocblas_saxpy,4\n").calls
    rows = [
        (c.status, c.arguments.get("m"), c.old_arguments, c.old_count, c.count)
        for c in compare_calls(old, new)
    ]
    assert rows == [
        ("changed", "16", {"solution_index": "2"}, 1, 1),
        ("changed", "32", {"solution_index": "3"}, 1, 1),
        ("new", None, {}, 0, 1),
        ("gone", None, {}, 1, 0),
        ("same", "8", {}, 1, 2),
    ]
