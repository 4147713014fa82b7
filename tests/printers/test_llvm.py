import pytest

from tests.printers.debuggers import DEBUGGERS, normal, printed, session, show
from tests.printers.expectations import TABLE
from tests.printers.table import BareAddresses, Rows


class TestLlvm(Rows):
    name = "llvm"


class TestBareLlvm(BareAddresses):
    name = "llvm"


@pytest.mark.parametrize("debugger", DEBUGGERS)
def test_expressions_and_lazy_elements(program, debugger):
    python, evaluate = ("python", "print") if debugger == "gdb" else ("script", "expression")
    count_elements = (
        f"{python} from triage_printers.{debugger}_bridge.values import {debugger.title()}Program as P; "
        "made = []; real = P.value_at; P.value_at = lambda *given: made.append(1) or real(*given)"
    )
    commands = [f"{evaluate} {variable}" for variable in ("add", "text", "vector")]
    commands += [count_elements, show(debugger, "ten_million"), f"{python} print(len(made))"]
    add, text, vector, _, huge, made = session(debugger, ["run", *commands], program("llvm", "clang"))[1:]
    assert add.endswith(TABLE["llvm"]["add_reference"])
    assert text.endswith('"hello"')
    assert "size=3" in vector
    assert "size=10000000" in huge
    assert 0 < int(made) < 300


@pytest.mark.parametrize(("debugger", "add"), [("gdb", "add-symbol-file"), ("lldb", "target modules add")])
def test_an_unknown_release_is_raw_until_a_sidecar_describes_it(program, debugger, add):
    described = ["function", "compare", "array_type"]
    commands = ["run", show(debugger, "add"), show(debugger, "load"), f"{add} {program('sidecar', 'clang')}"]
    commands += [show(debugger, variable) for variable in described]
    answers = session(debugger, commands, program("llvm", "clang"), env={"TRIAGE_LLVM_MAJOR": "99"})
    _, first, second, _, *rest = (normal(debugger, answer) for answer in answers)
    assert first.count("unknown layout, shown raw: LLVM 99") == 1
    assert second.endswith("0x...")
    assert rest == [TABLE["llvm"][variable] for variable in described]


def test_gdb_in_the_c_locale(program):
    assert printed("gdb", ["accents"], program("llvm"), env={"LC_ALL": "C"}) == {"accents": r'"caf\xe9\xff"'}


@pytest.mark.parametrize("debugger", DEBUGGERS)
def test_maps_that_mark_their_entries_in_a_bit_array(program, debugger):
    expected = {
        "map": "size=1 = {[2147483647] = 10}",
        "grown": "size=1 = {[2147483647] = 10}",
        "small": "size=1 = {[7] = 70}",
        "empty": "size=0",
        "miscounted": "<invalid size 2>",
    }
    found = printed(debugger, [*expected, "unknown"], program("llvm23_maps"))
    unknown = found.pop("unknown")
    assert found == expected
    assert "NumBuckets = 2" in unknown
    assert "[2] = 20" not in unknown
