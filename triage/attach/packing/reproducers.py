"""Adds the IR of the worst kernels on both sides, and the llc commands that compile it."""

import os
import re
import tempfile
from pathlib import Path
from typing import NamedTuple

from triage.attach.packing.archive import Archive
from triage.attach.processes import Programs, output_of
from triage.model.comparison import KernelRow
from triage.report import escaping

SECONDS = 60
# gfx90a:sramecc+:xnack-, sm_90a
TARGET = re.compile(r"((?:gfx|sm_)[\w-]+)((?::\w+[+-])*)")
# target triple = "amdgcn-amd-amdhsa"
TRIPLE = re.compile(r'^target triple = "([\w.-]+)"', re.MULTILINE)


class Reproduction(NamedTuple):
    """The commands that compile one kernel's IR, and a note on whether they worked here."""

    kernel: str
    commands: list[list[str]]  # run in the unpacked zip
    note: str


def llc_options(module: str, target: str | None) -> list[str]:
    """Return the options with which llc compiles this module for this target."""
    options = ["-O3"]
    if triple := TRIPLE.search(module):
        options.append(f"-mtriple={triple[1]}")
    if match := TARGET.fullmatch(target or ""):
        options.append(f"-mcpu={match[1]}")
        if features := [feature[-1] + feature[:-1] for feature in match[2].split(":")[1:]]:
            options.append(f"-mattr={','.join(features)}")
    return options


def _try_compiling(module: str, options: list[str], programs: Programs) -> str:
    """Say whether the module compiles here. Each llc is tried, since none can read the IR of a later LLVM."""
    problem = "not compiled here: no llc was found"
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "kernel.ll")
        source.write_text(module, encoding="utf-8", errors="replace")
        for llc in programs("llc"):
            if output_of([llc, *options, source, "-o", os.devnull], SECONDS).status == 0:
                return f"compiles with {llc.name}"
            problem = "no llc here compiles it"
    return problem


def add_reproducer(archive: Archive, row: KernelRow, label: str, programs: Programs) -> Reproduction | None:
    """Add one kernel's IR and a script that compiles it.

    The row is already redacted, so what is tried is what is sent.
    """
    assert row.reproducer
    number = sum(entry.name.endswith("/compile.sh") for entry in archive.entries) + 1
    folder = archive.name("reproducers", f"{number}-{label.partition('(')[0][:40]}")
    sides = [
        ("old", row.reproducer.old, row.old_target or row.target),
        ("new", row.reproducer.new, row.target),
    ]
    commands, notes = [], []
    script = '#!/bin/sh\nset -e\ncd "$(dirname "$0")"\n'
    for side, module, target in sides:
        if module:
            options = llc_options(module, target)
            notes.append(archive.redactor.text(_try_compiling(module, options, programs)))
            data = module.encode("utf-8", "replace")
            if not archive.add_or_leave_out(f"{folder}/{side}.ll", data, archive.room // 8, notes[-1]):
                return None
            commands.append(["llc", *options, f"{folder}/{side}.ll", "-o", f"{side}.s"])
            script += f'"${{LLC:-llc}}" {escaping.shell(options)} {side}.ll -o {side}.s\n'
    archive.add(f"{folder}/compile.sh", script.encode())
    return Reproduction(label, commands, "; ".join(dict.fromkeys(notes)))
