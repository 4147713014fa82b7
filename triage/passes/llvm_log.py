"""Reads the dumps of one run of LLVM: of modules, functions, loops and machine functions."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from triage.kernels.canonical.caching import cached_method
from triage.kernels.formats.llvm.syntax import GLOBAL, plain, symbol
from triage.model.errors import Unreadable
from triage.passes.dumps import Dump
from triage.passes.llvm_code import Function
from triage.passes.timeline import MODULE, Timeline

# The first line of a dump of a whole module.
MODULE_START = re.compile(r"\s*+(?:; ModuleID = |source_filename = |target (?:datalayout|triple) = )")
# # Machine code for function scale: IsSSA, TracksLiveness
MACHINE_START = re.compile(r"\s*+# Machine code for function (.+?): ")
MACHINE_END = "\n# End machine code for function "
# The first line of a dump of a loop.
LOOP_START = re.compile(r"\s*+; (?:Preheader|Loop):")
# A label, an instruction or a comment, and none of the other messages that a compiler prints between dumps.
LOOP_LINE = re.compile(r"^(?:  \S.*+|[-\w$.]++:(?= *+(?:;|$))|\".*\":)", re.MULTILINE)
# A line of -print-changed=diff: "+  %3 = fmul float %0, %1"
DIFF_LINE = re.compile(r"\n(?:\x1b\[\d++m)?[-+]  \S")
ATTRIBUTES_COMMENT = "; Function Attrs:"
REMOVED_LOOP = "\n  (the pass removed a loop)"
HIDDEN_PASSES = "-print-changed does not show the IR passes of the code generator, which run just before"


class LlvmLog:
    """The versions of each function of one compilation. The module's are held as text in a Function."""

    def __init__(self) -> None:
        self.timeline = Timeline[Function]()
        self.functions: dict[str, None] = {}  # every symbol that was shown, in order
        self.damage: str | None = None
        self._texts: dict[Function, Function] = {}
        self._current: str | None = None  # the function of the last dump that had only one

    def add(self, dump: Dump) -> None:
        """Add the next dump."""
        is_module = bool(MODULE_START.match(dump.text))
        caveat = None
        if dump.removes_loop or LOOP_START.match(dump.text):
            shown = self._loop(dump)
        elif machine := MACHINE_START.match(dump.text):
            shown = self._machine_function(machine, dump.text)
            # Only -print-changed names the function in the banner of a machine pass.
            is_first = not self._is_machine(machine[1])
            caveat = HIDDEN_PASSES if is_first and dump.functions and not dump.is_before else None
        else:
            # The IR of a function stays in the module after it has become machine code.
            shown = {
                name: code for name, code in self._defined(dump.text).items() if not self._is_machine(name)
            }
        self.functions |= dict.fromkeys(shown)
        ran_on = dump.functions or list(self.functions if dump.is_for_module and not shown else shown)
        if len(ran_on) == 1:
            self._current = ran_on[0]
        if not dump.functions and not dump.is_for_module and not is_module:
            dump = replace(dump, functions=tuple(shown))
        # Any pass can change the module's metadata, so its next dump is credited to no earlier one.
        if module := Function(dump.text) if is_module else self.timeline.latest(MODULE):
            shown = shown | {MODULE: module}
        self.timeline.record(dump, shown, ran_on, caveat)

    def _is_machine(self, name: str) -> bool:
        code = self.timeline.latest(name)
        return code is not None and code.is_machine

    def _machine_function(self, start: re.Match[str], text: str) -> dict[str, Function]:
        end = text.find(MACHINE_END)
        if end < 0:
            self.damage = f"a dump of {start[1][:200]} is cut short"
            return {}
        if "bb.0" in text or "\nbb." in text or "\tbb." in text:
            return {start[1]: Function(text[start.end() : end], is_machine=True)}
        # Before instruction selection it has no blocks, and the code is still the IR.
        ir = self.timeline.latest(start[1])
        return {start[1]: ir} if ir else {}

    def _loop(self, dump: Dump) -> dict[str, Function]:
        name = dump.functions[0] if dump.functions else self._current
        code = self.timeline.latest(name) if name else None
        if not name or not code:
            return {}
        if dump.removes_loop:
            return {name: replace(code, loops=(*code.loops, REMOVED_LOOP))}
        lines = LOOP_LINE.findall(dump.text)
        loop = "".join(f"\n{line}" for line in lines)
        if loop in code.loops or _is_part_of(lines, code.text):
            return {name: code}
        return {name: replace(code, loops=(*code.loops, loop))}

    @cached_method
    def _defined(self, text: str) -> dict[str, Function]:
        functions = {name: self._texts.setdefault(code, code) for name, code in self._split(text)}
        if not functions and DIFF_LINE.search(text):
            raise Unreadable("-print-changed=diff shows too little; use -print-changed or -print-after-all")
        return functions

    def _split(self, text: str) -> Iterator[tuple[str, Function]]:
        """Yield each function that a dump defines."""
        text = f"\n{text}"
        at = 0
        while (start := text.find("\ndefine ", at)) >= 0:
            name, at = GLOBAL.search(text, start), text.find("\n}", start)
            if not name or at < 0:
                self.damage = f"a dump of {name[0][:200] if name else 'a function'} is cut short"
                return
            above = text[text.rfind("\n", 0, start) + 1 : start]
            attributes = (
                above.removeprefix(ATTRIBUTES_COMMENT) if above.startswith(ATTRIBUTES_COMMENT) else ""
            )
            yield symbol(plain(name[0])), Function(text[start + 1 : at + 2], attributes=attributes.strip())


def _is_part_of(loop: list[str], function: str) -> bool:
    """Return whether each block of a loop is in the function as it is, so that the pass changed nothing."""
    code = "\n".join(LOOP_LINE.findall(function)) + "\n"
    starts = [0, *(index for index, line in enumerate(loop) if index and not line.startswith(" "))]
    blocks = (loop[start:end] for start, end in zip(starts, [*starts[1:], len(loop)], strict=True))
    return all("\n".join(block) + "\n" in code for block in blocks)
