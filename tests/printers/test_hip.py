import re

import pytest

from tests.printers.debuggers import DEBUGGERS, ROOT, normal, printed, session, show
from tests.printers.expectations import TABLE
from tests.printers.programs import COMPILERS
from tests.printers.table import Rows


class TestHip(Rows):
    name = "hip"


class TestCuda(Rows):
    name = "cuda"
    fewest_markers = 0  # It has no pointers or lengths to damage.


def test_documented_output_is_real():
    page = (ROOT / "docs/reference/printer-types.md").read_text()
    shown = re.findall(r"^\|[^|]+\| `(.+)` \|$", page, re.MULTILINE)
    real = {text for rows in TABLE.values() for text in rows.values()}
    assert len(shown) > 80
    assert [text for text in shown if text not in real] == []


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("debugger", DEBUGGERS)
def test_values_in_registers(program, compiler, debugger):
    rows = {
        "pair": "(4, 2)",
        "bf16": "1.5",
        "text": '"hello"',
        "error": "hipErrorOutOfMemory (2): out of memory",
        "vector": "(4, 5)",
    }
    commands = ["run", *(show(debugger, each) for each in rows), *(f"print &{each}" for each in rows)]
    commands += ["up", *(show(debugger, each) for each in ("part", "launch.grid", "gone", "gone_text"))]
    answers = session(debugger, commands, program("registers", compiler))[1:]
    # GDB has its own name for what follows a variable's last piece.
    texts = [normal(debugger, answer).replace("<synthetic pointer>", "<optimized out>") for answer in answers]
    assert texts[: len(rows)] == list(rows.values())
    if debugger == "gdb":
        assert not any(answer.startswith("$") for answer in answers[len(rows) : 2 * len(rows)]), answers
    assert texts[-4:-2] == ["(<optimized out>, 7, <optimized out>)", "(<optimized out>, 9, <optimized out>)"]
    assert all(re.search("optimized out|not available|no location", text) for text in texts[-2:]), texts


@pytest.mark.parametrize("debugger", DEBUGGERS)
def test_builtin_half_floats(program, debugger):
    found = printed(debugger, ["brain", "half", "both.brain"], program("halves", "clang"))
    member = "1.5" if debugger == "gdb" else "1.5 (__bf16) or 1.9375 (_Float16)"
    assert found == {"brain": "1.5", "half": "1.5", "both.brain": member}
