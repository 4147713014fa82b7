"""For the worst kernels: their IR on both sides, and the llc commands that compile it."""

import os
import re
import tempfile
from pathlib import Path
from typing import NamedTuple

from triage.attach.archive import Archive
from triage.attach.processes import Programs, output_of
from triage.model.comparison import KernelRow
from triage.report import escaping

SECONDS = 60
# gfx90a:sramecc+:xnack-, sm_90a
TARGET = re.compile(r"((?:gfx|sm_)[\w-]+)((?::\w+[+-])*)")
# target triple = "amdgcn-amd-amdhsa"
TRIPLE = re.compile(r'^target triple = "([\w.-]+)"', re.MULTILINE)


class Reproduction(NamedTuple):
    kernel: str
    commands: list[list[str]]  # run in the unpacked zip
    note: str


def llc_options(module: str, target: str | None) -> list[str]:
    options = ["-O3"]
    if triple := TRIPLE.search(module):
        options.append(f"-mtriple={triple[1]}")
    if match := TARGET.fullmatch(target or ""):
        options.append(f"-mcpu={match[1]}")
        if features := [feature[-1] + feature[:-1] for feature in match[2].split(":")[1:]]:
            options.append(f"-mattr={','.join(features)}")
    return options


def _check(module: str, options: list[str], programs: Programs) -> str:
    """An llc cannot read the IR of a later LLVM, so each is tried."""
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
    """The row is already redacted, so what is checked is what is sent."""
    assert row.reproducer
    number = sum(entry.name.endswith("/compile.sh") for entry in archive.entries) + 1
    folder = archive.name("reproducers", f"{number}-{label.partition('(')[0][:40]}")
    sides = [
        ("old", row.reproducer.old, row.old_target or row.target),
        ("new", row.reproducer.new, row.target),
    ]
    commands, notes = [], []
    for side, module, target in sides:
        if module:
            options = llc_options(module, target)
            notes.append(archive.redactor.text(_check(module, options, programs)))
            if not archive.add(
                f"{folder}/{side}.ll", module.encode("utf-8", "replace"), notes[-1], archive.room // 8
            ):
                archive.leave_out(f"{folder}/{side}.ll", "it is too large")
                return None
            commands.append(["llc", *options, f"{side}.ll", "-o", f"{side}.s"])
    lines = [
        '#!/bin/sh\nset -e\ncd "$(dirname "$0")"',
        *(f'"${{LLC:-llc}}" {escaping.shell(c[1:])}' for c in commands),
    ]
    archive.add(f"{folder}/compile.sh", "\n".join([*lines, ""]).encode())
    from_top = [[*command[:-3], f"{folder}/{command[-3]}", *command[-2:]] for command in commands]
    return Reproduction(label, from_top, "; ".join(dict.fromkeys(notes)))
