import os
import random

import pytest

from tests.fuzz.targets import TARGETS
from triage.containers.blob import Bytes
from triage.containers.member import Member
from triage.kernels.reader import Context
from triage.kernels.snapshot import read_members

ROUNDS = int(os.environ.get("DAMAGE_ROUNDS", "80"))
EXTREMES = (b"\0", b"\xff", b"\xff" * 4, b"\xff" * 7 + b"\x7f", bytes(8), b"\1", b"\x80")
PUNCTUATION = [bytes([mark]) for mark in b'{}()[]<>"\\\n@%!#:,=9']


def damaged(data, chance):
    data = bytearray(data)
    for _ in range(chance.choice((1, 1, 2, 8))):
        at, other = chance.randrange(len(data) + 1), chance.randrange(len(data) + 1)
        span = chance.choice((1, 4, 40, 400))
        if b"\0" in data:  # most damage that moves a binary's bytes is caught at once
            piece = chance.choice((*EXTREMES, chance.randbytes(1), data[other : other + 8]))
            data[at : at + len(piece)] = piece
        else:
            piece = chance.choice((b"", data[other : other + span], chance.choice(PUNCTUATION) * span))
            data[at : at + chance.choice((0, span))] = piece
    return bytes(data)


@pytest.mark.parametrize("name", TARGETS)
def test_damaged_input_ends_in_a_result_or_a_gap(name):
    target, seeds = TARGETS[name]
    seeds = seeds()
    assert seeds
    chance = random.Random(name)
    for _ in range(ROUNDS):
        target(damaged(chance.choice(seeds), chance))


def test_a_function_left_open_in_two_sections_is_a_gap():
    text = '.amdgcn_target "amdgcn-amd-amdhsa--gfx90a"\n.type k,@function ; -- Begin function k\n'
    text += ".section .text.a\nk:\n s_nop 0\n.section .text.b\nk:\n s_nop 0\n"
    (gap,) = read_members([Member("k.s", Bytes(text.encode()))], Context()).gaps
    assert "cut short in k" in gap.message
