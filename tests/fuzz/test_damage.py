import os
import random

import pytest

from tests.fuzz.targets import TARGETS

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
