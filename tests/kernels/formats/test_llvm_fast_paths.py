"""The LLVM reader's short cuts give what the plain way does, on seeded random edits of real dumps."""

import random
import re

import pytest

from tests.kernels.lowlevel import compared, compiled, differences, read, shown
from triage.containers.blob import Bytes
from triage.containers.member import Member
from triage.kernels.formats.llvm import module, module_pair, reader, standalone

# What to find, and what may take its place.
EDITS = {
    r"(?m)(?<=, )\d+(?=,|$)": ["77"],
    r"(?<=!tbaa )!\d+|(?<=!llvm.loop )!\d+|(?<=!range )!\d+": ["!1", "!2"],
    r'(?<=!\{!")\w+': ["other", "#0", "!1"],
    r"#\d+": ["#0", "#1"],
    r"nounwind|convergent": ["cold"],
    r"(?:amdgpu|ptx)_kernel |internal ": [""],
    r"(?m)^(?:declare |@|%).*\n": [""],
    r"(?ms)^define .*?^}\n": ["", "@added = global i32 0\n"],
    r"(?<=type \{ )\w+|(?<=target datalayout = \")e": ["i3"],
    r"(?m)\n(?=  )": [' ; "\n', ' ; define !1 #0 "#1"\n'],
}


def edited(text, chance):
    pattern = chance.choice([*EDITS])
    matches = list(re.finditer(pattern, text))
    if not matches:
        return text
    match = chance.choice(matches)
    return text[: match.start()] + chance.choice(EDITS[pattern]) + text[match.end() :]


def renumbered(text, sigils):
    return re.sub(rf'("[^"\n]*")|([{sigils}])(\d+)', lambda m: m[1] or f"{m[2]}{int(m[3]) + 3}", text)


def stages(snapshot):
    return {kernel.symbol: kernel.stages[0] for kernel in snapshot.kernels}


@pytest.mark.parametrize(("toolchain", "debug"), [("llvm22", False), ("llvm19-nvptx", True)])
def test_equal_quick_hashes_prove_equal_fingerprints(monkeypatch, toolchain, debug):
    chance, text = random.Random(0), compiled(toolchain, debug=debug).decode()
    old = stages(read(text))
    assert all(
        old[name].quick_hash() == new.quick_hash()
        for name, new in stages(read(renumbered(text, "!#"))).items()
    )
    verdicts = set()
    for _ in range(40):
        monkeypatch.setattr(module_pair, "RUN_CHARACTERS", chance.choice([0, 5000, 10**6]))
        new = stages(read(renumbered(edited(text, chance), chance.choice(["~", "!", "!#"]))))
        for name in old.keys() & new.keys():
            a, b = chance.sample([old[name], new[name]], 2)
            verdicts.add(is_equal := a.quick_hash() == b.quick_hash())
            assert not is_equal or (a.fingerprint(), hash(a.quick_hash())) == (
                b.fingerprint(),
                hash(b.quick_hash()),
            )
    assert verdicts == {True, False}


def test_a_function_that_no_kernel_reaches_is_seen_past_those_that_are_hashed():
    text = "define amdgpu_kernel void @k() {\n  ret void\n}\n" + "".join(
        f"define i32 @f{number}() {{\n  ret i32 {number}\n}}\n" for number in range(10, 99)
    )
    assert differences(text, text) == {}
    assert differences(text, text.replace("i32 98", "i32 0")) == {"f98": "outside"}


def test_the_index_is_the_same_without_its_short_cut(monkeypatch):
    chance, text = random.Random(0), compiled("llvm22").decode()
    fillings = ["", "\n", "\n}\n", "define ", "\ndefine void @f() {", '"', ";", "@", " ", text[-9000:]]
    places = [match.start() for match in re.finditer(r"\n}|\ndefine|\n;|@", text)]
    texts = []
    for at in chance.sample(places, 100):
        at += chance.randrange(3)
        texts.append(text[:at] + chance.choice(fillings) + text[at + chance.choice([0, 1, 9, 900]) :])
    indexes = [vars(module.Module(each)) for each in texts]
    monkeypatch.setattr(module, "USUAL_HEAD", re.compile("(?!)"))
    assert [vars(module.Module(each)) for each in texts] == indexes


@pytest.mark.parametrize("last", [b"", b"\r\n", b"\r", "é".encode(), b"\xff"])
def test_text_is_the_same_when_it_is_read_in_pieces(monkeypatch, last):
    monkeypatch.setattr(reader, "PIECE_BYTES", 4)
    member = Member("a.ll", Bytes(b"; a comment" + last))
    assert reader._text(member) == member.text()


def test_a_huge_variable_is_compared_but_not_copied_into_a_reproducer(monkeypatch):
    text = (
        '@table = constant [4 x i8] c"abcd"\n'
        "define amdgpu_kernel void @k(ptr %p) {\n  store ptr @table, ptr %p\n  ret void\n}\n"
    )
    sides = text, text.replace("abcd", "abce")
    assert compared(*sides, diffs=None).kernels[0].reproducer
    monkeypatch.setattr(standalone, "MAX_VARIABLE_CHARACTERS", 10)
    (row,) = compared(*sides, diffs=None).kernels
    assert (row.status, row.reproducer) == ("changed", None)


def test_a_long_node_that_a_module_flag_lists_many_times_is_not_copied_as_often():
    text = (
        "define amdgpu_kernel void @k() {\n  ret void\n}\n!llvm.module.flags = !{!0}\n"
        f"!0 = !{{{'!1, ' * 1000}!1}}\n!1 = distinct !{{{'i32 1, ' * 1000}i32 2}}\n"
    )
    assert len(shown(read(text), "k")) < 10 * len(text)
    assert differences(text, text.replace("i32 2", "i32 3")) == {"k": "changed"}
