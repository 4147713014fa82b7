"""Noise never changes a verdict, and an edit always does, wherever in a real dump it falls."""

import re
from contextlib import suppress
from functools import cache
from typing import NamedTuple

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.kernels.lowlevel import compiled, differences, read
from triage.kernels.reader import Context
from triage.model.errors import NoDetail, Unreadable


class Syntax(NamedTuple):
    function: str  # a whole function
    numbered: list[str]  # a number that only names something, as group 1
    location: str  # a line number, as group 1
    edits: dict[str, str]  # what to change, as group 1, in the lines that count


LLVM = Syntax(
    r"(?ms)^define .*?^}\n",
    [r"(?:%|^(?=\d+:))(\d+)", r"!(\d+)", r"#(\d+)"],
    r"line: (\d+)",
    {
        "opcode": r"^  %\d+ = (\w+)",
        "constant": r"^  %.*, (\d+)(?=,|$)",
        "type": r"^  (?:store|%\d+ = load) (\w+)",
        "attribute": r'^attributes .*?(nounwind)(?=.*"target-cpu")',
    },
)
SYNTAXES = {
    "llvm19": LLVM,
    "llvm22-nvptx": LLVM,
    "asm22": Syntax(
        r"(?ms)^\t\.text\n(?:\t\.[^\n]*\n)*?[^\n]*-- Begin function.*?^; MemoryBound[^\n]*\n(?:;[^\n]*\n)*",
        [r"\.LBB(\d+)", r"\.LBB\d+_(\d+)", r"\.Ltmp(\d+)", r"\.Lfunc_(?:begin|end)(\d+)"],
        r"\.loc\t\d+ (\d+)",
        {
            "opcode": r"^\t([sv]_\w+)",
            "constant": r"^\t[sv]_.*, (\d+)(?=,|$)",
            "type": r"^\tglobal_(?:load|store)_(\w+)",
            "attribute": r"^\t\t\.amdhsa_\w+ (\d+)$",
        },
    ),
    "ptx": Syntax(
        r"(?ms)^(?:\.visible )?\.entry .*?^}\n",
        [r"%rd(\d+)", r"%r(\d+)", r"\$L__BB(\d+)", r"_param_(\d+)", r"__local_depot(\d+)"],
        r"\.loc\t\d+ (\d+)",
        {
            "opcode": r"^\t([a-z]+)\.",
            "constant": r"^\t[a-z].*, (\d+);",
            "type": r"^\t[a-z][\w.]*\.([sufb]\d\d)\s",
            "attribute": r"^(?:\.maxntid|\t\.(?:shared|local) \.align) (\d+)",
        },
    ),
}
each_format = pytest.mark.parametrize("toolchain", SYNTAXES)
quickly = settings(max_examples=15)


@cache
def dump(toolchain):
    return compiled(toolchain, debug=True).decode()


@cache
def original(toolchain):
    return read(dump(toolchain))


def replaced(match, new):
    return match.string[match.start() : match.start(1)] + str(new) + match.string[match.end(1) : match.end()]


@each_format
@quickly
@given(st.randoms(use_true_random=True))
def test_renaming_reordering_and_moving_change_nothing(toolchain, random):
    syntax, text = SYNTAXES[toolchain], dump(toolchain)
    for pattern in syntax.numbered:
        # LLVM's entry block has a number and no label, so values keep the numbers that it could have.
        mask, floor = random.randrange(8), 8 if "%|" in pattern else 0
        text = re.sub(
            pattern,
            lambda match, mask=mask, floor=floor: replaced(
                match, n ^ mask if (n := int(match[1])) >= floor else n
            ),
            text,
            flags=re.MULTILINE,
        )
    text = re.sub(syntax.location, lambda match: replaced(match, random.randrange(900)), text)
    functions = re.findall(syntax.function, text)
    assert len(functions) > 10
    random.shuffle(functions)
    text = re.sub(syntax.function, lambda _: functions.pop(), text)

    assert text != dump(toolchain)
    assert differences(original(toolchain), text) == {}


@each_format
@pytest.mark.parametrize("kind", LLVM.edits)
@quickly
@given(st.data())
def test_an_edit_always_changes_a_kernel(toolchain, kind, data):
    text = dump(toolchain)
    match = data.draw(st.sampled_from([*re.finditer(SYNTAXES[toolchain].edits[kind], text, re.MULTILINE)]))
    new = int(match[1]) + 1 if match[1].isdigit() else match[1] + "x"
    changed = text[: match.start(1)] + str(new) + text[match.end(1) :]
    assert "changed" in differences(original(toolchain), changed).values(), match[0]


@pytest.mark.parametrize("toolchain", [*SYNTAXES, "llvm15-typed", "sm_80", "sm_90-rdc"])
@settings(max_examples=30)
@given(st.randoms(use_true_random=True))
def test_damage_ends_in_a_result_or_a_named_error(toolchain, random):
    data = bytearray(compiled(toolchain))
    for _ in range(random.randint(1, 20)):
        at, length = random.randrange(len(data)), random.choice([1, 1, 4, 40])
        filling = bytes(random.choices(b'\0\xff\n"{}()[]%@!#;:,.= 09', k=length))
        data[at : at + length] = (
            filling if toolchain.startswith("sm_") else filling[: random.randint(0, length)]
        )

    snapshot = read(bytes(data), Context(roots=(("/src", "$SOURCE"),)))
    with suppress(Unreadable):
        for unit in [*snapshot.kernels, *(unit for module in snapshot.unreached for unit in module.units())]:
            (stage,) = unit.stages
            assert stage.quick_hash() == stage.quick_hash()
            assert isinstance(stage.fingerprint(), int)
            with suppress(NoDetail):
                assert all(len(p.locations) in (0, p.text.count("\n") + 1) for p in stage.parts())
            stage.standalone()
