"""Reads the kernels of AMDGPU assembly from its text, with their canonical form and their resources."""

import re
from collections.abc import Hashable

from msgspec.structs import replace

from triage.containers.member import Member
from triage.containers.targets import target_in
from triage.kernels.canonical import exports
from triage.kernels.canonical.assembly import AssemblyText, source_files
from triage.kernels.canonical.graph import REFERENCE, Definition, Graph, GraphStage, digest, literal
from triage.kernels.formats.amdasm.metadata import Metadata, Record
from triage.kernels.formats.amdasm.module import NAME, Module
from triage.kernels.naming.mangling import MANAGED_SUFFIX, UNNAMEABLE, VIRTUAL_TABLE, without_hashes
from triage.kernels.occupancy import with_occupancy
from triage.kernels.reader import Context
from triage.model.kernel import Kernel, PartKind, Resources, Snapshot

# table in `s_add_u32 s6, s6, table@rel32@lo+4`, but not rel32, lo, or the x10 of 0x10
WORD = re.compile(rf"(?<![\w.$@])({NAME})(?!:[^\n])")
WHOLE_NAME = re.compile(NAME)
# What the canonical text numbers: .L3
NUMBERED = re.compile(r"\.L\d+\b")
# .amdgcn_target "amdgcn-amd-amdhsa--gfx90a:xnack-", or "amdgpu9.42-amd-amdhsa-unknown-gfx942"
TARGET = re.compile(r'\.amdgcn_target\s++"([^"\n]*+)"')
# Code object v3 writes gfx906+xnack+sram-ecc.
OLD_FEATURE = re.compile(r"\+(?=[a-z])([-a-z]++)")
# gfx90a and gfx90a:xnack+, but not gfx90a:xnack- or gfx803
MAY_USE_XNACK = re.compile(r"gfx(?:801|810|9)(?!.*xnack-)")
# The start of each module in a bundle, or in the output of several runs.
NEXT_MODULE = re.compile(r"\n(?=[ \t]*+\.amdgcn_target\s)")
# How LLVM begins a module for the HSA runtime, all of which it ends with metadata: a tab, then the target
COMPILED = re.compile(r'^\t\.amdgcn_target "[\w.]++-amd-amdhsa', re.MULTILINE)
# .Lfunc_end0:
FUNCTION_END = re.compile(r"\.Lfunc_end\d++:")
# Names that follow the whole module, and that the compiler or the runtime keeps for itself.
BOOKKEEPING = ("__hip_", "__oclc_", "llvm.")
# The most registers of any function, which an indirect call assumes. The metadata has the outcome.
MODULE_MAXIMUM = "amdgpu.max_num_"

# Keys of the graph that no symbol can be, followed by the kernel's name.
ATTRIBUTES = "attributes of "
# The key of the module's settings, where they are too many to repeat for each kernel.
SETTINGS = "$module.settings"
INLINE_SETTINGS = 50


def assembler_string(text: str) -> str:
    """Escape a string as LLVM does in .asciz."""
    escapes = {ord('"'): '\\"', ord("\\"): "\\\\"}
    data = text.encode(errors="replace")
    return "".join(escapes.get(byte) or (chr(byte) if 32 <= byte < 127 else f"\\{byte:03o}") for byte in data)


def target_of(text: str) -> str | None:
    """Return the target of the first .amdgcn_target in the text."""
    match = TARGET.search(text)
    target = target_in(match[1]) if match else None
    if target is None:
        return None
    features = sorted(f":{feature.replace('-', '')}+" for feature in OLD_FEATURE.findall(target))
    return OLD_FEATURE.sub("", target) + "".join(features)


def is_compiled(text: str) -> bool:
    """Return whether LLVM wrote this for the HSA runtime, judging by where it puts its tabs."""
    return COMPILED.search(text) is not None and ("\t.type\t" in text or "s_endpgm" not in text)


class ModuleReader:
    """Reads one module of assembly. Its kernels share a graph, whose keys are symbols."""

    def __init__(self, text: str, member: Member, context: Context) -> None:
        self.module = module = Module(text)
        self._metadata = Metadata(module.metadata or [])
        self._digest = digest(text)
        self._is_compiled = is_compiled(text)
        self._origin = member.origin
        self._target = target_of(text) or member.target
        # A string holds a root in the form in which the assembler prints it.
        self._quoted = replace(
            context, roots=tuple((assembler_string(old), new) for old, new in context.roots)
        )
        # Code that is written by hand can branch into another function.
        self._owners = {
            line[:-1]: name
            for name, symbol in module.symbols.items()
            for line in symbol.lines
            if line[-1] == ":" and not line.startswith(".L")
        }
        symbols = module.symbols.keys() | self._owners.keys()
        if self._metadata.kernels:
            symbols = {name for name in symbols if not name.startswith(MODULE_MAXIMUM)}
        self._settings = module.settings if len(module.settings) <= INLINE_SETTINGS else [SETTINGS]
        self._assembly = AssemblyText(WORD, ".L", ".L", symbols | {SETTINGS}, source_files(text, context))
        self._graph = Graph(self._define)

    def snapshot(self) -> Snapshot:
        """Return the module's kernels, and a gap if it is cut short."""
        module = self.module
        exported = [name for name in module.symbols if self._is_exported(name)]
        functions = [name for name in exported if module.symbols[name].section == ".text"]
        variables = [
            name
            for name in exported
            if module.symbols[name].section not in (".text", ".amdgpu_lds")
            and ".weak" not in module.linkage[name]
            and not name.startswith(BOOKKEEPING)
        ]
        kernels = [name for name in module.symbols if self._is_kernel(name)]
        snapshot = exports.listed(
            self._graph, self._unit, kernels, functions, variables, lambda: self._digest
        )
        snapshot.gaps += exports.damage(self._origin, module.damage or self._missing())
        return snapshot

    def described_kernels(self) -> list[Kernel]:
        """Return the kernels whose descriptors write their names out, even if a macro makes their code."""
        declared = [name for name, linkage in self.module.linkage.items() if ".amdgpu_hsa_kernel" in linkage]
        names = dict.fromkeys([*self.module.descriptors, *declared])
        return [self._unit(name) for name in names if WHOLE_NAME.fullmatch(name)]

    def _missing(self) -> str | None:
        module = self.module
        if module.metadata is None and self._is_compiled and (module.descriptors or self._is_unfinished()):
            return "it is cut short: its .amdgpu_metadata is missing"
        described = {*module.descriptors, *self._metadata.kernels}
        lost = min(
            described - module.symbols.keys() - {name.strip('"') for name in module.symbols}, default=""
        )
        return f"the code of {lost[:200]} is missing" if lost else None

    def _is_unfinished(self) -> bool:
        """Return whether a compiler wrote every function, so that metadata should follow."""
        ended = (each for each in self.module.symbols.values() if each.is_ended and each.section == ".text")
        return all(each.lines[-1:] and FUNCTION_END.match(each.lines[-1]) for each in ended)

    def _is_exported(self, name: str) -> bool:
        return not self.module.linkage[name].isdisjoint({".globl", ".global", ".weak"})

    def _is_kernel(self, name: str) -> bool:
        return name in self.module.descriptors or ".amdgpu_hsa_kernel" in self.module.linkage[name]

    def _record(self, name: str) -> Record:
        return self._metadata.kernels.get(name.strip('"')) or Record()

    def _unit(self, name: str) -> Kernel:
        stage = GraphStage("asm", self._graph, name, NUMBERED)
        return exports.unit(name.strip('"'), self._target, self._origin, stage, self._resources(name))

    def _resources(self, name: str) -> Resources:
        record = self._record(name)
        resources = Resources(
            vgpr=record.number(".vgpr_count"),
            agpr=record.number(".agpr_count"),
            sgpr=record.number(".sgpr_count"),
            lds=record.number(".group_segment_fixed_size"),
            scratch=record.number(".private_segment_fixed_size"),
            vgpr_spills=record.number(".vgpr_spill_count"),
            sgpr_spills=record.number(".sgpr_spill_count"),
            code_bytes=symbol.code_bytes if (symbol := self.module.symbols.get(name)) else None,
        )
        workgroup_size, wave_size = (
            record.number(".max_flat_workgroup_size"),
            record.number(".wavefront_size"),
        )
        cu_mode = ".amdhsa_workgroup_processor_mode 0" in self.module.descriptors.get(name, ())
        # The descriptor can reserve more registers than the metadata counts, as Tensile's does for AGPRs.
        reserved = self._descriptor_number(name, ".amdhsa_next_free_vgpr")
        if resources.vgpr is None or resources.sgpr is None or (reserved is None and not self._is_compiled):
            return resources
        allocated = reserved or 0, self._reserved_sgprs(name)
        return with_occupancy(resources, self._target, workgroup_size, wave_size or 64, cu_mode, allocated)

    def _reserved_sgprs(self, kernel: str) -> int:
        """Return the SGPRs that the descriptor asks for, with those that the assembler adds on gfx8 and 9."""
        numbered = self._descriptor_number(kernel, ".amdhsa_next_free_sgpr") or 0
        target = self._target or ""
        if not target.startswith(("gfx8", "gfx9")):
            return numbered
        # The pairs lie one above the other, so the highest that is reserved decides.
        if self._descriptor_number(kernel, ".amdhsa_reserve_flat_scratch") != 0:
            return numbered + 6
        if MAY_USE_XNACK.match(target):
            return numbered + 4
        return numbered + (2 if self._descriptor_number(kernel, ".amdhsa_reserve_vcc") != 0 else 0)

    def _descriptor_number(self, kernel: str, field: str) -> int | None:
        """Return a field's value if it is written once, as a number or as a symbol that is set to one."""
        lines = self.module.descriptors.get(kernel, ())
        values = [line.partition(" ")[2] for line in lines if line.startswith(f"{field} ")]
        if len(values) == 1 and (symbol := self.module.symbols.get(values[0])):
            values = [line.removeprefix("= ") for line in symbol.lines]
        return int(values[0]) if len(values) == 1 and values[0].isdecimal() and len(values[0]) < 20 else None

    def _define(self, key: Hashable) -> Definition:
        name = str(key)
        if name.startswith(ATTRIBUTES):
            return self._attributes(name.removeprefix(ATTRIBUTES))
        if name == SETTINGS:
            return self._assembly.define("attributes", "the module", self.module.settings)
        symbol = self.module.symbols.get(name)
        if symbol is None:
            inside = self._assembly.define("callee", name, [f"in {self._owners[name]}"])
            return replace(inside, attributes=f"named {name}")
        if symbol.section == ".text":
            return self._function(name, symbol.lines)
        lines = [f".section {symbol.section}"] if symbol.section else []
        lines += (self._quoted.without_roots(line) if '"' in line else line for line in symbol.lines)
        if name + MANAGED_SUFFIX in self.module.symbols:
            lines.append(f".points_to {name}{MANAGED_SUFFIX}")
        # The host sets a variable by its name; a constant that every source defines alike is only content.
        is_constant = symbol.section == ".rodata" and ".weak" in self.module.linkage[name]
        is_named = self._is_exported(name) and not is_constant and not name.startswith(UNNAMEABLE)
        # Other kernels can write it, so an equal one would not do.
        is_named |= symbol.section in (".bss", ".data", ".comm", ".lcomm") and not name.startswith(
            VIRTUAL_TABLE
        )
        kind: PartKind = "table" if symbol.section == ".rodata" else "variable"
        return self._assembly.define(kind, name, lines, f"named {without_hashes(name)}" if is_named else "")

    def _function(self, name: str, lines: list[str]) -> Definition:
        code = self._assembly.define("callee", name, lines)
        if not (self._is_kernel(name) or self._is_exported(name)):
            return code
        # The descriptor is a definition of its own, since its values can name those of the callees.
        return replace(code, text=code.text + REFERENCE, references=[*code.references, ATTRIBUTES + name])

    def _attributes(self, name: str) -> Definition:
        record = self._record(name)
        prints = any("hidden_printf_buffer" in line for line in record.lines)
        described = [*record.lines, *self._metadata.shared, *(self._metadata.formats if prints else ())]
        lines = [*self.module.descriptors.get(name, ()), *self._settings]
        resolved = self._assembly.define("attributes", "", lines)
        return replace(resolved, text="\n".join([resolved.text, *map(literal, described)]), locations=())


def read_text(text: str, member: Member, context: Context) -> Snapshot:
    """Return the kernels of every module in the text."""
    first, *rest = NEXT_MODULE.split(text)
    # What stands in front of the first .amdgcn_target belongs to the first module.
    if rest and ".amdgcn_target" not in first:
        first += "\n" + rest.pop(0)
    return exports.combined(ModuleReader(module, member, context).snapshot() for module in (first, *rest))
