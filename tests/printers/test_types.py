"""The table of expectations, in each debugger, live and from a core, built by gcc and by clang."""

import re

import pytest

from tests.printers.debuggers import DEBUGGERS, ROOT, machine_interface, mi_values, printed, session
from tests.printers.expectations import NULL_POINTERS, TABLE
from tests.printers.programs import COMPILERS, DATA, build

NAMES = [pytest.param(name, marks=[pytest.mark.heavy] if name == "xla" else []) for name in TABLE]


@pytest.fixture(scope="module", params=COMPILERS)
def compiler(request):
    return request.param


@pytest.fixture(scope="module", params=NAMES)
def name(request):
    return request.param


@pytest.fixture(scope="module")
def crashed(program, name, compiler):
    """The program, its core, and what GDB printed before it wrote that core."""
    path = program(name, compiler)
    core = path.with_suffix(".core")
    yield path, core, printed("gdb", TABLE[name], path, after=[f"generate-core-file {core}"])
    core.unlink()


def expected(name, debugger):
    return TABLE[name] | dict.fromkeys(NULL_POINTERS.get(name, []) if debugger == "lldb" else [], "nullptr")


def test_gdb_live(crashed, name):
    assert crashed[2] == TABLE[name]


def test_lldb_live(crashed, name):
    assert printed("lldb", TABLE[name], crashed[0]) == expected(name, "lldb")


@pytest.mark.parametrize("debugger", DEBUGGERS)
def test_core(crashed, name, debugger):
    assert printed(debugger, TABLE[name], *crashed[:2]) == expected(name, debugger)


def test_machine_interface(crashed, name):
    """An IDE shows the text on the variable's own line, unless there are children to expand."""
    commands = ["-enable-pretty-printing"]
    for variable in TABLE[name]:
        commands += [f"-var-create {variable} * {variable}", f"-var-list-children --all-values {variable}"]
    records = machine_interface(commands, *crashed[:2])[1:]
    for (variable, text), created, children in zip(
        TABLE[name].items(), records[::2], records[1::2], strict=True
    ):
        if 'has_more="1"' not in created:
            assert mi_values(created) == [text], variable
        elif text.startswith("size="):
            items = re.sub(r"^\[.*?\] = ", "", text.partition("{")[2][:-1])
            assert ", ".join(mi_values(children)) == items, variable
        else:
            assert (text.split()[:2], mi_values(children)) == (["0x...", "->"], ["0x..."]), variable


@pytest.mark.parametrize("debugger", DEBUGGERS)
def test_expressions_and_elements(program, debugger):
    evaluate = "print" if debugger == "gdb" else "expression"
    commands = [
        "run",
        f"{evaluate} add",
        f"{evaluate} text",
        f"{evaluate} vector",
        "triage view vector i32 3",
    ]
    add, text, vector, view = session(debugger, commands, program("llvm", "clang"))[1:]
    assert add.endswith(TABLE["llvm"]["add_reference"])
    assert text.endswith('"hello"')
    assert "size=3" in vector
    assert view.endswith("[0]  1  2  3")


@pytest.mark.parametrize("name", ["hip", "llvm", "mlir", "torch"])
def test_damaged_memory_gives_markers(program, name):
    """`session` fails on any exception that a printer did not expect."""
    commands = ["run", f"source {DATA}/damage.py", f"python print(damage_and_print({list(TABLE[name])}))"]
    markers = session("gdb", commands, program(name, "clang"))[-1]
    assert int(markers) > 50, markers


def test_documented_output_is_real():
    page = (ROOT / "docs/printer-types.md").read_text()
    shown = re.findall(r"^\|[^|]+\| `(.+)` \|$", page, re.MULTILINE)
    real = {text for rows in TABLE.values() for text in rows.values()}
    assert len(shown) > 80
    assert [text for text in shown if text not in real] == []


@pytest.mark.parametrize("debugger", DEBUGGERS)
def test_ten_million_elements_are_read_lazily(program, debugger):
    python = "python" if debugger == "gdb" else "script"
    count_elements = (
        f"{python} from triage_printers.{debugger}_bridge.values import {debugger.title()}Program as P; "
        "made = []; real = P.value_at; P.value_at = lambda *given: made.append(1) or real(*given)"
    )
    show = "print ten_million" if debugger == "gdb" else "frame variable ten_million"
    _, _, text, made = session(
        debugger, ["run", count_elements, show, f"{python} print(len(made))"], program("llvm")
    )
    assert "size=10000000" in text
    assert 0 < int(made) < 300


@pytest.mark.parametrize("debugger", DEBUGGERS)
def test_values_in_registers(program, compiler, debugger):
    path = program("registers", compiler)
    rows = {
        "pair": "(4, 2)",
        "bf16": "1.5",
        "text": '"hello"',
        "error": "hipErrorOutOfMemory (2): out of memory",
    }
    assert printed(debugger, rows, path) == rows
    gone = printed(debugger, ["gone", "gone_text"], path, before=["up"])
    assert all(re.search("optimized out|not available|no location", text) for text in gone.values()), gone


def test_those_values_have_no_address(program, compiler):
    answers = session(
        "gdb", ["run", "print &bf16", "print &pair", "print &text"], program("registers", compiler)
    )
    assert not any(answer.startswith("$") for answer in answers[1:]), answers


@pytest.mark.parametrize(("debugger", "add"), [("gdb", "add-symbol-file"), ("lldb", "target modules add")])
def test_an_unknown_release_is_raw_until_a_sidecar_describes_it(program, tmp_path, debugger, add):
    path, options = program("llvm", "clang"), {"env": {"TRIAGE_LLVM_MAJOR": "99"}}
    first, second = printed(debugger, ["add", "load"], path, **options).values()
    assert first.count("unknown layout, shown raw: LLVM 99") == 1
    assert second.endswith("0x...")

    sidecar = build("sidecar", "clang", tmp_path)
    rows = {variable: TABLE["llvm"][variable] for variable in ("function", "compare", "array_type")}
    assert printed(debugger, rows, path, before=[f"{add} {sidecar}"], **options) == rows


@pytest.mark.parametrize("debugger", DEBUGGERS)
def test_builtin_half_floats(program, debugger):
    found = printed(debugger, ["brain", "half", "both.brain"], program("halves", "clang"))
    member = "1.5" if debugger == "gdb" else "1.5 (__bf16) or 1.9375 (_Float16)"
    assert found == {"brain": "1.5", "half": "1.5", "both.brain": member}
