"""The `triage` commands in the real debuggers."""

import json
import re
from contextlib import nullcontext
from types import SimpleNamespace

import pytest

from tests.printers.debuggers import DEBUGGERS, session
from tests.support.command import run, tool
from triage_printers.commands.catch import Watcher, returns_error
from triage_printers.commands.session import Frame, Thread
from triage_printers.commands.threads import run as threads

VIEWS = {
    "matrix bf16 2x3": "bf16[2x3]: min -2, max 10, NaN 1, Inf 1\nfirst NaN at [0, 2], first Inf at [1, 0]\n"
    "[0]  1.5  -2  nan\n[1]  inf   0   10",
    "pointer + 4 bfloat16 [1, 2]": "bf16[1x2]: min 0, max 10, NaN 0, Inf 0\n[0]  0  10",
    "(long)pointer u16 1": "u16[1]: min 16320, max 16320, NaN 0, Inf 0\n[0]  16320",
    "nibbles fp4 2,2": "e2m1[2x2]: min -2, max 6, NaN 0, Inf 0\n[0]  1.5  -2\n[1]  0.5   6",
    "packed bf16 2": "bf16[2]: min -2, max 1.5, NaN 0, Inf 0\n[0]  1.5  -2",
    "ramp_pointer f32 2": "f32[2]: min 0, max 1, NaN 0, Inf 0\n[0]  0  1",
    "owned float 2": "f32[2]: min 0, max 0, NaN 0, Inf 0\n[0]  0  0",
}
MISTAKES = {
    "view null f32 2": "null",
    "view 0x10 f32 2": "unreadable 0x10",
    "view nowhere f32 2": "nowhere",
    "view matrix fp8 2": "no number format fp8",
    "view matrix f32 4x4": "needs 64 bytes, and the value has 12",
    "view pointer f32 1152921504606846976": "the limits are",
    "view ramp f32 4001": "needs 16004 bytes, and the value has 16000",
    "view shared f32 1": "it holds pointers",
    "view pointer f32 0": "the limits are",
    "view": "usage: triage view",
    "bt many": "usage: triage bt",
    "catch all": "usage: triage catch",
    "snapshot": "usage: triage snapshot",
    "snapshot no/such/folder.json": "cannot write no/such/folder.json",
}


@pytest.fixture(scope="module", params=DEBUGGERS)
def debugger(request):
    return request.param


@pytest.fixture(scope="module")
def core(program):
    path = program("stacks").with_suffix(".core")
    session("gdb", ["run", f"generate-core-file {path}"], program("stacks"))
    yield path
    path.unlink()


@pytest.fixture(scope="module", params=["live", "core"])
def stopped(request, debugger, program, core, tmp_path_factory):
    """Each command's output, from one session, and the folder that it ran in."""
    folder = tmp_path_factory.mktemp("snapshots")
    commands = ["bt", "bt 2", "threads", 'snapshot --locals "é b.json"', "snapshot bare.json"]
    commands += ["snapshot --no-locals asked.json"]
    commands += ["view ramp f32 2x50x40", *(f"view {each}" for each in VIEWS), *MISTAKES]
    commands = [f"triage {command}" for command in commands]
    is_live = request.param == "live"
    commands = ["run"] * is_live + ["up", *commands]
    # The variables to view are in the innermost frame.
    commands.insert(commands.index("triage view ramp f32 2x50x40"), "print depth + 0")
    commands.insert(commands.index("triage view ramp f32 2x50x40"), "down")
    answers = session(debugger, commands, program("stacks"), None if is_live else core, cwd=folder)
    return dict(zip(commands, answers, strict=True)), folder


def test_bt_folds_glue_and_shortens_templates(stopped):
    lines = stopped[0]["triage bt"].splitlines()
    assert re.fullmatch(r"#0-3 +(void )?launch<\.\.\.>(\(int\))? \[4 times\] at .*stacks.cpp:\d+", lines[0])
    assert lines[2] == "#5-11   [7 frames folded: std::function, dispatcher, pybind11, CPython]"
    assert lines[3].startswith("#12     main")
    assert "more than 2 frames" in stopped[0]["triage bt 2"]


def test_threads_are_grouped_by_stack(stopped):
    groups = stopped[0]["triage threads"].split("\n\n")
    assert [group.partition(":")[0] for group in groups] == ["1 thread", "3 threads", "200 threads"]
    assert "wait_for_disk" in groups[1]
    assert "wait_for_work" in groups[2]
    assert sum(group.count("\n") for group in groups) < 30


def test_the_selected_frame_stays_selected(stopped):
    assert stopped[0]["print depth + 0"].endswith(" 1")


def test_view(stopped):
    assert {each: stopped[0][f"triage view {each}"] for each in VIEWS} == VIEWS


def test_a_large_view_is_cut_but_counted_whole(stopped):
    lines = stopped[0]["triage view ramp f32 2x50x40"].splitlines()
    assert lines[0] == "f32[2x50x40]: min 0, max 3999, NaN 0, Inf 0"
    assert len(lines) == 34
    assert lines[-1].split()[:2] + lines[-1].split()[-1:] == ["[1,49]", "3960", "3999"]


def test_mistakes_are_named(stopped):
    for command, message in MISTAKES.items():
        assert message in stopped[0][f"triage {command}"]


def test_snapshot(stopped):
    document = json.loads((stopped[1] / "é b.json").read_text())
    assert (document["schema"], document["kind"], document["gaps"]) == (1, "snapshot", [])
    assert document["stop"]["signal"] == "SIGILL"
    assert document["stop"]["address"] == document["stacks"][0]["frames"][0]["pc"]
    assert [stack["count"] for stack in document["stacks"]] == [1, 3, 200]
    assert document["stacks"][0]["threads"] == [document["stop"]["thread"]]
    innermost = document["stacks"][0]["frames"][0]
    assert innermost["file"].endswith("stacks.cpp")
    assert (innermost["locals"]["grid"], innermost["locals"]["depth"]) == ("(4, 2, 1)", "0")
    assert any("libstdc++" in path for path in document["libraries"])
    assert document["agents"] is None


@pytest.mark.parametrize("name", ["bare.json", "asked.json"])
def test_a_snapshot_has_no_locals_unless_asked(stopped, name):
    stacks = json.loads((stopped[1] / name).read_text())["stacks"]
    assert {frame["locals"] for stack in stacks for frame in stack["frames"]} == {None}


def test_snapshot_of_accented_paths_in_the_c_locale(debugger, tmp_path):
    source = tmp_path / "café.c"
    source.write_text("int main(void) { int answer = 42; __builtin_trap(); }")
    run(tool("gcc"), "-g", source, "-o", tmp_path / "café")
    session(
        debugger,
        ["run", "triage snapshot --locals s.json"],
        tmp_path / "café",
        cwd=tmp_path,
        env={"LC_ALL": "C"},
    )
    frame = json.loads((tmp_path / "s.json").read_text())["stacks"][0]["frames"][0]
    assert frame["file"].endswith("café.c")
    assert frame["locals"] == {"answer": "42"}


def test_snapshot_replaces_only_a_snapshot(debugger, program, tmp_path):
    (tmp_path / "mine.json").write_text("{}")
    commands = ["run", *(f"triage snapshot {name}.json" for name in ("mine", "s", "s"))]
    answers = session(debugger, commands, program("stacks"), cwd=tmp_path)
    assert "is not a snapshot" in answers[1] and "Saved" in answers[3]
    assert (tmp_path / "mine.json").read_text() == "{}"


def test_commands_need_a_process(debugger, program):
    answers = session(debugger, ["triage bt", "triage threads", "triage snapshot x"], program("stacks"))
    assert all("process or core file" in answer for answer in answers)


def test_catch_stops_at_each_failure_and_nowhere_else(debugger, program):
    commands = [
        "triage catch",
        "triage catch",
        "run",
        "triage bt",
        "continue",
        "run",
        "triage catch off",
        "continue",
    ]
    _, _, first, stack, second, again, _, end = session(debugger, commands, program("catch"))
    for stop in (first, second, again):
        assert stop.count("triage: hipMalloc returned hipError") == 1
    assert "allocate" in stack
    assert "exited" in end
    assert "triage:" not in end


def test_catch_lets_success_and_not_ready_pass():
    calls = Watcher()
    calls.errors = True
    for register in (0, 600, 0xFFFFFFFF00000000):
        calls.enter(None, 1, 0x10, "hipStreamQuery")
        assert calls.leave(1, 0x10, register) is None
    calls.enter(None, 1, 0x10, "hipFree")
    assert calls.leave(2, 0x10, 1) is None
    assert calls.leave(1, 0x10, 1) == "triage: hipFree returned hipErrorInvalidValue (1): invalid argument"
    assert not any(map(returns_error, ["hipGetErrorString", "hiprtcVersion", "__hipRegisterFunction"]))


class Waves:
    """What ROCgdb would report; no package has it."""

    def __init__(self):
        self.all = [Thread(number, True, None) for number in range(1, 4001)]

    def selected_thread(self):
        return self.all[6]

    def threads(self):
        return self.all

    def frames(self, thread, limit):
        return [Frame("gemm", "gemm.hip", 9 if thread.number == 7 else 30, None, thread.number, None)]

    program = SimpleNamespace(read=None)

    def symbol_address(self, name):
        return None

    def keeping_selection(self):
        return nullcontext()


def test_4000_waves_are_a_few_lines():
    assert threads(Waves(), "").splitlines() == [
        "1 wave: 7",
        "  #0      gemm at gemm.hip:9",
        "",
        "3999 waves: 1-6, 8-4000",
        "  #0      gemm at gemm.hip:30",
    ]
