"""Runs in GDB: overwrites one word in or behind each variable at a time, and prints the variable."""

import random
import struct

import gdb

ROUNDS = 13


def reachable_word(memory, value, chance):
    """A word of the value, or of something up to three pointers away."""
    address = int(value.address) + 8 * chance.randrange(max(min(value.type.sizeof // 8, 8), 1))
    for _ in range(chance.randrange(4)):
        try:
            further = (struct.unpack("<Q", memory.read_memory(address, 8))[0] & ~7) + 8 * chance.randrange(16)
            memory.read_memory(further, 8)
        except (gdb.error, OverflowError):
            break
        address = further
    return address


def damage_and_print(variables):
    """How many of the texts had a marker."""
    gdb.execute("disable pretty-printer .* libstdc", to_string=True)  # Its own printers raise on a garbage length.
    memory, chance, markers = gdb.selected_inferior(), random.Random(gdb.current_progspace().filename.rpartition("/")[2]), 0
    for variable in variables:
        for _ in range(ROUNDS):
            address = reachable_word(memory, gdb.parse_and_eval(variable), chance)
            saved = bytes(memory.read_memory(address, 8))
            word = chance.choice([0, 1, 7, 1 << 20, 1 << 60, (1 << 64) - 1, address, address - 8, chance.getrandbits(64)])
            memory.write_memory(address, struct.pack("<Q", word))
            text = str(gdb.parse_and_eval(variable))
            memory.write_memory(address, saved)
            if "printer failed" in text or len(text) > 100_000:
                print(variable, text[:300])
            markers += "<unreadable" in text or "<invalid" in text
    return markers
