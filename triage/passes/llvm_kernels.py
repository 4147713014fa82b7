"""Finds the kernels of one run of LLVM, and their code after each pass."""

import re
from collections.abc import Hashable, Sequence
from functools import partial
from itertools import count

from msgspec.structs import replace

from triage.containers.targets import target_in
from triage.kernels.canonical import exports
from triage.kernels.canonical.caching import cached_method
from triage.kernels.canonical.graph import REFERENCE, Definition, Graph, GraphStage, reachable
from triage.kernels.formats.llvm import is_host_triple
from triage.kernels.formats.llvm.canonical import KERNEL, Canonical, Rewriter, is_exported
from triage.kernels.formats.llvm.module import Module
from triage.kernels.formats.llvm.reader import PROCESSOR
from triage.kernels.formats.llvm.syntax import GLOBAL, plain, symbol
from triage.kernels.naming.mangling import without_hashes
from triage.kernels.reader import Context
from triage.model.kernel import Kernel, PassHistory, PassStep, Snapshot
from triage.passes.dumps import Dump
from triage.passes.llvm_code import NUMBERED, Function, split_at_names, without_debug_info
from triage.passes.llvm_log import LlvmLog
from triage.passes.timeline import MODULE
from triage.text.counting import some

# An attribute group or a metadata node that a function uses: "#0", ", !tbaa !9", "metadata !4"
ANNOTATION = re.compile(r"#\d++|, ![\w.]++ !\d++| !\d++")
# The attributes that go into a kernel's descriptor, and so count beside its machine code.
DESCRIPTOR_ATTRIBUTES = ('"amdgpu-', '"target-', "denormal", '"denormal', '"nvvm.')
ADVICE = "log it with -print-module-scope and without -filter-print-funcs"


class LlvmCompilation:
    """One run of LLVM on one module."""

    def __init__(self, dumps: Sequence[Dump], origin: str, context: Context) -> None:
        self._log = LlvmLog()
        for dump in dumps:
            self._log.add(dump)
        self.timeline = self._log.timeline
        self._origin = origin
        self._context = context
        self._last_module = self._module_at(self.timeline.now)
        self._damage = self._log.damage or (self._last_module and self._last_module.module.damage)
        self.is_host = self._last_module is not None and is_host_triple(self._last_module.module.triple)

    def snapshot(self) -> Snapshot:
        """Return the kernels, and as launch code the exported functions that no kernel reaches."""
        module = self._last_module
        firsts = {name: self.timeline.versions(name)[0][1] for name in self._log.functions}
        marked = set(map(symbol, module.kernels)) if module else set()
        kernels = [name for name, code in firsts.items() if name in marked or KERNEL.match(code.text)]
        kept = set(map(symbol, module.module.functions)) if module else firsts.keys()
        others = [name for name in firsts if name in kept and is_exported(firsts[name].text[:100])]
        reached = reachable(kernels, self._callees) if set(others) - set(kernels) else kernels
        return Snapshot(
            kernels=[*map(self._kernel, kernels)],
            outside=[self._kernel(name) for name in others if name not in reached],
            gaps=exports.damage(self._origin, f"truncated: {self._damage}" if self._damage else None),
        )

    def _kernel(self, name: str) -> Kernel:
        times = self.timeline.last_times(name, lambda code: code.stage)
        stages = tuple(self._code_at(name, True, time) for time in times)
        kernel = exports.unit(name, self._target(), self._origin, stages[-1])
        return replace(
            kernel, stages=stages, history=PassHistory(partial(self._steps, name), self.timeline.names)
        )

    def _steps(self, name: str, with_flags: bool) -> list[PassStep]:
        """Return the input, and then each pass that ran on a function or on its callees."""
        start, code_at = self.timeline.versions(name)[0][0], partial(self._code_at, name, with_flags)
        return self.timeline.steps(name, [*reachable([name], self._callees), MODULE], start, code_at)

    @cached_method
    def _target(self) -> str | None:
        module = self._last_module and self._last_module.module
        processor = module and PROCESSOR.search(module.text)
        return processor[1] if processor else target_in(module.triple) if module else None

    @cached_method
    def _callees(self, name: str) -> list[str]:
        texts = {code.text for _, code in self.timeline.versions(name)}
        named = {symbol(plain(name)) for text in texts for name in GLOBAL.findall(text)}
        return sorted(named & self._log.functions.keys())

    def _code_at(self, name: str, with_flags: bool, time: int) -> GraphStage:
        """Return a function, with all that it reaches, as it was at a time."""
        code = self.timeline.at(name, time)
        assert code
        return GraphStage(
            code.stage, Graph(partial(self._define, time, with_flags)), name, NUMBERED, elided=True
        )

    def _module_at(self, time: int) -> Canonical | None:
        module = self.timeline.at(MODULE, time)
        return self._module(module.text) if module else None

    @cached_method
    def _module(self, text: str) -> Canonical:
        # What follows the module's last line is another message, such as "Running pass: ...".
        last = max(map(text.rfind, ("\n!", "\nattributes #", "\ndeclare ", "\n}")))
        end = text.find("\n", last + 1) if last >= 0 else -1
        return Canonical(Module(text[: end + 1] if end >= 0 else text), self._context)

    def _define(self, time: int, with_flags: bool, key: Hashable) -> Definition:
        """Return a function, whose key is its symbol, or a variable or type, whose key is a tuple."""
        module = self._module_at(time)
        if isinstance(key, str):
            code = self.timeline.at(key, time)
            assert code
            shown = frozenset(name for name in self._callees(key) if self.timeline.at(name, time))
            return self._function(key, code, module, shown, with_flags)
        assert module and isinstance(key, tuple)
        definition = module.define(key[0])
        references = [
            symbol(name)
            if name in module.module.functions and self.timeline.at(symbol(name), time)
            else (name,)
            for name in map(str, definition.references)
        ]
        return replace(definition, references=references)

    @cached_method
    def _pieces(self, code: Function, with_flags: bool) -> list[str]:
        return split_at_names(code, with_flags)

    @cached_method
    def _function(
        self, name: str, code: Function, module: Canonical | None, shown: frozenset[str], with_flags: bool
    ) -> Definition:
        pieces = list(self._pieces(code, with_flags))
        names = pieces[1::2]
        spelling: dict[str, str] = {}
        keys: dict[str, Hashable] = {}
        unseen = []
        numbers = count()
        for token in dict.fromkeys(names):
            spelling[token] = token
            if token[0] == "@" and symbol(plain(token)) in shown:
                keys[token] = symbol(plain(token))
            elif module and plain(token) in module.module.entities and not token[1:].isdigit():
                keys[token] = (plain(token),)
            elif token[0] == "@":
                spelling[token] = without_hashes(token)
                is_known = token.startswith("@llvm.") or (module and module.module.defines(plain(token)))
                unseen += [] if is_known or symbol(plain(token)) == name else [token]
            elif token[0] != '"':
                spelling[token] = f"{'%' if token[0] == '%' else 'bb.'}{next(numbers)}"
        pieces[1::2] = map((spelling | dict.fromkeys(keys, REFERENCE)).__getitem__, names)
        if not module and not code.is_machine:
            unseen.append("attributes and metadata")
        return Definition(
            "callee",
            "@" + without_hashes(name),
            "".join(pieces),
            [keys[token] for token in names if token in keys] if keys else (),
            attributes=self._attributes(name, code, module) if with_flags else "",
            omission=f"the log leaves out {some(unseen, 2)}; {ADVICE}" if unseen else None,
        )

    def _attributes(self, name: str, code: Function, module: Canonical | None) -> str:
        lines = self._annotations(name, module) if module else []
        if code.is_machine:
            return "\n".join(line for line in lines if line.startswith(DESCRIPTOR_ATTRIBUTES))
        return "\n".join(filter(None, [code.attributes, *lines]))

    @cached_method
    def _names_in(self, module: Canonical) -> dict[str, str]:
        return {symbol(name): name for name in module.module.functions}

    @cached_method
    def _annotations(self, name: str, module: Canonical) -> list[str]:
        """Return a function's attributes and metadata, which only a dump of the whole module spells out."""
        if not (key := self._names_in(module).get(name)):
            return []
        text = without_debug_info(module.module.function(key))
        head, _, body = text.partition("\n")
        in_head = ANNOTATION.findall(head)
        own = [word for group in in_head if group[0] == "#" for word in module.group(group)]
        rewriter = Rewriter(module, key, {})
        used = dict.fromkeys([*(node for node in in_head if node[0] != "#"), *ANNOTATION.findall(body)])
        lines = [*dict.fromkeys(rewriter.line(each).lstrip(", ") for each in used), *rewriter.nodes()]
        lines += [*module.annotations(key), *module.shared_lines]
        return [line.replace(REFERENCE, "@") for line in [*own, *lines] if line]
