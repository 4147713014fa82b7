import pytest

from tests.support.command import run, tool
from triage.jobs.clock import OutOfTime
from triage.jobs.reduce.session import Session
from triage.jobs.reduce.shrinking import external
from triage.jobs.reduce.shrinking.declarations import needed_declarations
from triage.jobs.reduce.shrinking.search import Search
from triage.jobs.reduce.shrinking.statements import Outline

MLIR = """\
func.func @other(%a: f32) -> f32 {
  %0 = math.log %a : f32
  return %0 : f32
}
func.func @f(%a: f32) -> f32 {
  %0 = math.exp %a : f32
  %1 = math.sqrt %0 : f32
  %2 = math.erf %1 : f32
  %3 = math.cos %0 : f32
  return %2 : f32
}
"""


def starting_with(outline, *lines):
    return [each for each in outline.statements if each.start in lines]


def test_an_operation_goes_with_its_users_in_its_own_function_only():
    outline = Outline(MLIR.replace("return %2", "return %a"), "mlir")
    text = outline.without(starting_with(outline, 5))
    assert [line.split()[2] for line in text.splitlines() if "math." in line] == ["math.log"]


def test_a_returned_value_cannot_go_but_can_be_bypassed():
    outline = Outline(MLIR, "mlir")
    assert outline.without(starting_with(outline, 5)) is None
    text = outline.bypassing([each for each in outline.bypasses() if each[0].start in (5, 6)])
    assert "%2 = math.erf %a : f32\n  %3 = math.cos %a" in text and "sqrt" not in text


def test_mlir_reduce_shrinks_upstream_dialects(tmp_path):
    tool("mlir-reduce-19")
    search = Search(Session(tmp_path), MLIR, ".mlir", lambda text: "math.erf" in text)
    external.mlir_reduce(search)
    assert "math.erf" in search.best and "math.log" not in search.best and search.reducers == ["mlir-reduce"]


def test_cvise_shrinks_within_a_line_and_its_best_result_outlives_it(tmp_path):
    tool("cvise")
    session = Session(tmp_path)

    def holds(text):
        if "needle" in search.best and "hay" not in search.best:
            session.stop.set()
        return "needle" in text

    search = Search(session, "int needle; int hay;\n", ".cpp", holds)
    with pytest.raises(OutOfTime):
        external.cvise(search)
    assert "needle" in search.best and "hay" not in search.best


def test_the_declarations_that_a_hip_source_needs(tmp_path):
    (tmp_path / "k.hip").write_text(
        "#include <hip/hip_runtime.h>\n__global__ void k(float* p) { p[threadIdx.x] = sinf(p[0]); }\n"
    )
    clang = [
        tool("clang++-19"),
        "--rocm-path=/usr",
        "-nogpulib",
        "--cuda-device-only",
        "--offload-arch=gfx90a",
    ]
    whole = run(*clang, "-E", tmp_path / "k.hip")
    guess = next(needed_declarations(whole))
    code = [line for line in guess.splitlines() if line.strip() and not line.startswith("#")]
    assert whole.count("\n") > 30_000 and len(code) < 300
    run(*clang, "-nogpuinc", "-fsyntax-only", "-x", "hip", "-", input="\n".join(code))
