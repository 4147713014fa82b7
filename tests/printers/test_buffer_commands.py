"""`triage view`, `mismatch` and `save` in the real debuggers. Those on tensors are in expectations.py."""

# ruff: noqa: E501
import numpy as np
import pytest

from tests.printers.debuggers import DEBUGGERS, session

TILE = """\
f32[2048x1024]: 512 of 2097152 differ (rtol 0, atol 0)
first at [32, 64]: 1.25 vs 1
worst at [40, 70]: 3 vs 1, off by 2
pattern: 1 tile of 16x32, at [32, 64]"""
# Each command, and how its output begins.
OUTPUTS = {
    "view broken 2048x1024": "f32[2048x1024]: min 1, max 1, NaN 2, Inf 1\n"
    "first NaN at [1000, 17], first Inf at [1500, 0]\n",
    "view broken": "f32[2097152]: min 1, max 1, NaN 2, Inf 1\nfirst NaN at [1024017]",
    "view broken f32 2048x1024 [999:1001, 16:18]": "f32[2048x1024][999:1001, 16:18]: min 1, max 1, NaN 1, Inf 0\n"
    "first NaN at [1000, 17]\n [999]  1    1\n[1000]  1  nan",
    "view pointer f32 2048x1024[40, 69:72]": "f32[2048x1024][40, 69:72]: min 1.25, max 3, NaN 0, Inf 0\n"
    "[69]  1.25  3  1.25",
    "view cube[:, -1, ::2]": "i16[2x2x3][0:2, 1, 0:3:2]: min -11, max 9, NaN 0, Inf 0\n[0]  3    5\n[1]  9  -11",
    "view cube[1]": "i16[2x3]: min -11, max 10",
    "view cube[-1][-1]": "i16[3]: min -11, max 10",
    "view broken[-1]": "f32[]: none finite, NaN 1",
    "view doubles[1]": "f64[]: min -2, max -2",
    "view pointer[41030]": "f32[]: min 3, max 3",
    "view cube [1]": "i16[2x2x3][1, 0:2, 0:3]: min -11, max 10",
    "view halves": "bf16[2]: min -2, max 1.5",
    "view doubles": "f64[2]: min -2, max 1.5",
    "view owned 2": "i32[2]: min 0, max 0",
    "view (unsigned short *) pointer + 1 bf16 1": "bf16[1]: min 1, max 1",
    "view indices f32 2": "f32[2]: min 0, max 1.4013e-45, NaN 0, Inf 0\nnote: indices holds i64",
    "view legacy f32 2": "f32[2]: min 1, max 1",
    "mismatch actual expected 2048x1024": TILE,
    "mismatch untyped expected f32 [2048, 1024]": TILE,
    "mismatch untyped expected": "f32[2097152]: 512 of 2097152 differ",
    "mismatch pointer + 1 pointer + 2 f32 4": "f32[4]: all 4 match (rtol 0, atol 0)",
    "mismatch actual expected 2048x1024 --atol 0.25": "f32[2048x1024]: 1 of 2097152 differ (rtol 0, atol 0.25)",
    "mismatch --rtol=2 actual expected": "f32[2097152]: all 2097152 match (rtol 2, atol 0)",
    "mismatch halves doubles": "bf16[2] and f64[2]: all 2 match",
    "mismatch broken broken": "f32[2097152]: all 2097152 match (rtol 0, atol 0)\nnote: both hold NaN at 2 ",
    "save cube cube.npy": "Saved i16[2x2x3] in cube.npy",
    "save cube[1, :, 1:] cube.npy": "Saved i16[2x2x3][1, 0:2, 1:3] in cube.npy",
    'save halves "two halves.npy"': "Saved bf16[2] in two halves.npy, as f32 since NumPy has no bf16",
    "save untyped f32 2048x1024 actual.npy": "Saved f32[2048x1024]",
}
MISTAKES = {
    "view untyped": "the type of the numbers in untyped is not known",
    "view pointer": "the shape of pointer is not known",
    "view pointer f32 2000000000": "over the limit of 4 GiB",
    "view pointer f32 1000000000": "unreadable",
    "view cube[2, 0]": "the index 2 is outside a dimension of size 2",
    "view cube[2]": "the index 2 is outside a dimension of size 2",
    "view &pointer f32 2": "it holds pointers",
    "view cube[0, 0, 0, 0]": "the slice has 4 dimensions",
    "view cube[::-1]": "step must be positive",
    "view cube[5:]": "chooses nothing",
    "view cube[1::2:3]": "is not a slice",
    "view cube --all": "usage: triage view",
    "mismatch cube": "usage: triage mismatch",
    "mismatch cube halves": "differ in shape",
    "mismatch cube cube --rtol -1": "--rtol takes a number",
    "save cube": "usage: triage save",
    "save cube mine.npy": "mine.npy exists and triage did not write it",
    "save cube no/such.npy": "cannot write no/such.npy",
    "save pointer f32 1000000000 cube.npy": "unreadable",
}
LEGACY_PRINTER = (
    "from triage_printers import Display, printer; printer('Legacy')(lambda value: Display('', "
    "contents=lambda size: value.program.read(value['numbers'].integer(), size)))"
)


@pytest.fixture(scope="module")
def core(program, tmp_path_factory):
    path = tmp_path_factory.mktemp("core") / "buffers.core"
    session("gdb", ["run", f"generate-core-file {path}"], program("buffers"))
    yield path
    path.unlink()


@pytest.fixture(
    scope="module", params=[(each, live) for each in DEBUGGERS for live in (True, False)], ids=str
)
def stopped(request, program, core, tmp_path_factory):
    """Each command's output, from one session, and the folder that it ran in."""
    (debugger, is_live), folder = request.param, tmp_path_factory.mktemp("arrays")
    np.save(folder / "mine.npy", [7])
    start = [f"{'python' if debugger == 'gdb' else 'script'} {LEGACY_PRINTER}"] + ["run"] * is_live
    commands = [*OUTPUTS, *MISTAKES]
    steps = [*start, *(f"triage {each}" for each in commands)]
    answers = session(debugger, steps, program("buffers"), None if is_live else core, cwd=folder)
    return dict(zip(commands, answers[len(start) :], strict=True)), folder


def test_outputs(stopped):
    assert {command: stopped[0][command][: len(text)] for command, text in OUTPUTS.items()} == OUTPUTS


def test_mistakes_are_named(stopped):
    for command, message in MISTAKES.items():
        assert message in stopped[0][command], command


def test_saved_files_load_and_nothing_else_is_touched(stopped):
    arrays = {path.name: np.load(path) for path in stopped[1].iterdir()}
    actual = arrays.pop("actual.npy")
    assert (actual.shape, actual.dtype, actual[40, 70]) == ((2048, 1024), np.float32, 3)
    assert {name: array.tolist() for name, array in arrays.items()} == {
        "mine.npy": [7],
        "cube.npy": [[7, 8], [10, -11]],
        "two halves.npy": [1.5, -2],
    }


def test_the_reads_that_keep_a_waves_address_space(program, core):
    """Plain gdb has no address spaces, but it can show that this way of reading gives the same bytes."""
    commands = ["view cube", "view &cube[1][0][1] 2", "view untyped u8 1", "view halves", "view 0x10 f32 2"]
    commands = [f"triage {each}" for each in [*commands, "mismatch untyped pointer + 1 f32 64x1024"]]
    as_wave = "python from triage_printers.gdb_bridge.values import PROGRAM; PROGRAM.on_gpu = lambda: True"
    answers = session("gdb", [*commands, as_wave, *commands], program("buffers"), core)
    assert "34 of 65536 differ" in answers[-1]
    assert answers[: len(commands)] == answers[-len(commands) :]
