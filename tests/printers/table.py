"""Checks one program's rows of the table in each debugger, live and from a core, built by gcc and by clang.

A debugger takes seconds to read a large library's symbols, so each start answers several tests.
"""

import re
import shutil

import pytest

from tests.printers.debuggers import DEBUGGERS, machine_interface, mi_values, normal, session, show
from tests.printers.expectations import BARE_COMMANDS, COMMANDS, NULL_POINTERS, TABLE
from tests.printers.programs import COMPILERS, DATA
from tests.support.command import run, tool

# What an IDE may expand a unique_ptr to.
POINTEE = " = {get() = 0x...}"


class Answers:
    """What each debugger said of one build."""

    def __init__(self, name, path):
        self.rows, self.commands = TABLE[name], COMMANDS.get(name, {}) | BARE_COMMANDS.get(name, {})
        core = path.with_suffix(".core")
        self.printed, self.said = {}, {}
        self.markers = self._gdb_live(path, core)
        self.records = self._gdb_core(path, core)
        self._lldb(path, core)
        core.unlink()

    def _questions(self, debugger):
        return [*(show(debugger, variable) for variable in self.rows), *self.commands]

    def _keep(self, debugger, source, answers):
        texts = (normal(debugger, answer) for answer in answers)
        self.printed[debugger, source] = dict(zip(self.rows, texts, strict=False))
        self.said[debugger, source] = dict(zip(self.commands, answers[len(self.rows) :], strict=False))

    def _gdb_live(self, path, core):
        damage = f"python print(damage_and_print({list(self.rows)}))"
        ending = [f"generate-core-file {core}", f"source {DATA}/damage.py", damage]
        answers = session("gdb", ["run", *self._questions("gdb"), *ending], path)
        self._keep("gdb", "live", answers[1:])
        return answers[-1]

    def _gdb_core(self, path, core):
        questions = [f'-interpreter-exec console "{each}"' for each in self._questions("gdb")]
        commands = [*questions, "-enable-pretty-printing"]
        for variable in self.rows:
            commands += [
                f"-var-create {variable} * {variable}",
                f"-var-list-children --all-values {variable}",
            ]
        answers = machine_interface(commands, path, core)
        self._keep("gdb", "core", [text or record for text, record in answers])
        return [record for _, record in answers[len(questions) + 1 :]]

    def _lldb(self, path, core):
        # Under another name, the program's types are read afresh; only the libraries are shared.
        questions, twin = self._questions("lldb"), shutil.copy(path, f"{path}-live")
        answers = session("lldb", [*questions, f'target create "{twin}"', "run", *questions], path, core)
        self._keep("lldb", "core", answers)
        self._keep("lldb", "live", answers[len(questions) + 2 :])


@pytest.mark.parametrize("compiler", COMPILERS, scope="class")
class Rows:
    """A subclass gives the program's `name`."""

    fewest_markers = 25

    @pytest.fixture(scope="class")
    @classmethod
    def answers(cls, program, compiler):
        return Answers(cls.name, program(cls.name, compiler))

    @pytest.mark.parametrize("source", ["live", "core"])
    @pytest.mark.parametrize("debugger", DEBUGGERS)
    def test_printed(self, answers, debugger, source):
        nulls = NULL_POINTERS.get(self.name, []) if debugger == "lldb" else []
        found = {name: text.replace(POINTEE, "") for name, text in answers.printed[debugger, source].items()}
        assert found == answers.rows | dict.fromkeys(nulls, "nullptr")
        for command, text in answers.commands.items():
            assert text in answers.said[debugger, source][command], command

    def test_machine_interface(self, answers):
        """An IDE shows the text on the variable's own line, unless there are children to expand."""
        pairs = zip(answers.records[::2], answers.records[1::2], strict=True)
        for (variable, text), (created, children) in zip(answers.rows.items(), pairs, strict=True):
            if 'has_more="1"' not in created:
                assert mi_values(created) == [text], variable
            elif text.startswith("size="):
                items = re.sub(r"^\[.*?\] = ", "", text.partition("{")[2][:-1])
                assert ", ".join(mi_values(children)) == items, variable
            else:
                assert (text.split()[:2], mi_values(children)) == (["0x...", "->"], ["0x..."]), variable

    def test_damaged_memory_gives_markers(self, answers):
        """`session` has already failed on any exception that a printer did not expect."""
        assert int(answers.markers) >= self.fewest_markers


class BareAddresses:
    """Runs a program's BARE_COMMANDS with no debug information. `Rows` runs them on core files too."""

    @pytest.mark.parametrize("debugger", DEBUGGERS)
    def test_without_debug_information(self, program, debugger, tmp_path):
        run(tool("strip"), program(self.name), "-o", tmp_path / "stripped")
        commands = BARE_COMMANDS[self.name]
        answers = session(debugger, ["run", *commands], tmp_path / "stripped")[1:]
        for (command, text), answer in zip(commands.items(), answers, strict=True):
            assert text in answer, command
