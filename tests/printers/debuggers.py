"""Drives the real gdb and lldb, and brings what they print to one form."""

import codecs
import os
import re
import subprocess
from pathlib import Path

from tests.support.command import tool

ROOT = Path(__file__).parents[2]
DEBUGGERS = ("gdb", "lldb")
LOAD = {"gdb": f"source {ROOT}/gdbinit", "lldb": f'command source -s true "{ROOT}/lldbinit"'}
SEPARATOR = "=8<="
# Addresses that the program did not choose.
ADDRESS = re.compile(r"0x0*[1-7][0-9a-f]{11}\b|0x0*[1-9a-f][0-9a-f]{5,7}\b")
# $1 = (const dim3 &) @0x7ffd: VALUE
GDB_PREFIX = re.compile(r"^\$\d+ = ")
# (dim3) grid = VALUE
LLDB_PREFIX = re.compile(r"^\(.*?\) [\w*>.:\[\]-]+ = ?", re.DOTALL)
# The echo of a command, and a complaint about some of gcc's debug information.
LLDB_NOISE = re.compile(r"^(?:\(lldb\) |error: .* extends beyond the bounds).*\n?", re.MULTILINE)
# 3^done,name="grid",numchild="0",value="(4, 2, 1)"
MI_RESULT = re.compile(r"^\d+\^(.*)$", re.MULTILINE)
# ~"$1 = (4, 2, 1)\n"
MI_CONSOLE = re.compile(r'^~"(.*)"$', re.MULTILINE)
MI_VALUE = re.compile(r'\bvalue="((?:[^"\\]|\\.)*)"')


def _execute(command, script, cwd=None, env=None):
    environment = {**os.environ, "LC_ALL": "C.UTF-8", "DEBUGINFOD_URLS": "", "PYTHONPATH": "", **(env or {})}
    done = subprocess.run(
        list(map(str, command)),
        input=script,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        env=environment,
        cwd=cwd,
        timeout=900,
    )
    assert done.returncode in (0, 1), done.stdout
    for sign in ("Traceback", "Python Exception", "printer failed"):
        assert sign not in done.stdout, done.stdout
    return done.stdout


def session(debugger, commands, program=None, core=None, load=None, **options):
    """The output of each command."""
    load = load or LOAD[debugger]
    if debugger == "gdb":
        steps = [load, *(each for command in commands for each in (rf"echo {SEPARATOR}\n", command))]
        arguments = [tool("gdb"), "-nx", "-batch", *(each for step in steps for each in ("-ex", step))]
        output = _execute([*arguments, *filter(None, (program, core))], "", **options)
    else:
        # Commands from standard input go on after an error or a crash, unlike those of --batch.
        steps = ["settings set auto-confirm true", "script lldb.debugger.SetAsync(False)", load]
        steps += [each for command in commands for each in (f"script print('{SEPARATOR}')", command)]
        arguments = [tool("lldb-19"), "-x", *filter(None, (program, core and "--core", core))]
        output = _execute(arguments, "\n".join(steps) + "\n", **options)
        output = LLDB_NOISE.sub("", output)
    answers = [answer.strip() for answer in output.split(SEPARATOR + "\n")[1:]]
    assert len(answers) == len(commands), output
    return answers


def show(debugger, expression):
    return f"print {expression}" if debugger == "gdb" else f"frame variable {expression}"


def normal(debugger, answer):
    """As GDB lays a value out, on one line, with `0x...` for addresses."""
    if debugger == "lldb":
        answer = LLDB_PREFIX.sub("", answer, count=1)
        answer = re.sub(r"\n *\[\d+\] = ", "\n", answer) if "\n  [0] = " in answer else answer
        answer = re.sub(r"(size=\d+):? \{\n", r"\1 = {\n", answer)
        answer = re.sub(r",? ?\n *", ", ", re.sub(r"\n *\}", "}", re.sub(r"\{\n *", "{", answer)))
    return ADDRESS.sub("0x...", GDB_PREFIX.sub("", answer))


def printed(debugger, expressions, program, core=None, before=(), **options):
    """What each expression prints as, where the program stops."""
    start = [*([] if core else ["run"]), *before]
    answers = session(
        debugger, [*start, *(show(debugger, each) for each in expressions)], program, core, **options
    )
    return {
        each: normal(debugger, answer)
        for each, answer in zip(expressions, answers[len(start) :], strict=True)
    }


def machine_interface(commands, program, core):
    """For each GDB/MI command, what it wrote to the console and the record that answers it."""
    script = "".join(f"{number}{command}\n" for number, command in enumerate(["-gdb-version", *commands]))
    output = _execute([tool("gdb"), "-nx", "--interpreter=mi", "-ex", LOAD["gdb"], program, core], script)
    pieces = MI_RESULT.split(output)[2:]
    assert len(pieces) == 2 * len(commands) + 1, output
    texts = ["".join(map(_unescaped, MI_CONSOLE.findall(piece))).strip() for piece in pieces[:-1:2]]
    return list(zip(texts, pieces[1::2], strict=True))


def _unescaped(text):
    return codecs.escape_decode(text.encode())[0].decode()


def mi_values(record):
    return [ADDRESS.sub("0x...", _unescaped(value)) for value in MI_VALUE.findall(record)]
