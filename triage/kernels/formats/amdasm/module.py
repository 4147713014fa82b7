"""Sorts the lines of an assembly file by the function or variable that they belong to."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property

from msgspec import Struct

from triage.kernels.canonical.brackets import STRING

NAME = rf"(?:[A-Za-z_.$][\w.$]*+|{STRING})"
# Comments, and the strings in which they are none: .asciz "a;b" ; why
COMMENT = re.compile(rf"({STRING})|(?:;|//).*+")
# /* why */, and the strings and line comments in which it is none: # see kernels/*.s
BLOCK_COMMENT = re.compile(rf"({STRING}|(?:;|//|^[ \t]*+#).*+)|/\*(?s:.*?)(?:\*/|\Z)", re.MULTILINE)
# `.section .debug_info` and the data after it, which can be most of the file
DEBUG_DATA = re.compile(
    r"(\.section\s++\.debug_.*+)"
    r"(?:(?>\n(?:\t\.(?:byte|short|long|quad|asci[iz]|[su]leb128)\s.*+|\.L\w++:.*+)))++"
)
# .LBB0_2:
LABEL = re.compile(rf"({NAME}):\s*+")
# .set scale.num_vgpr, 9    or    lanes = 64
ASSIGNMENT = re.compile(rf"(?:\.(?:set|equ|equiv) ({NAME}) ?,|({NAME}) ?=(?!=))")
# .type scale,@function    .globl scale    .amdhsa_kernel scale
ANNOUNCED = re.compile(rf"\.(?:type|globl|global|weak|amdhsa_kernel|amdgpu_hsa_kernel)[ \t]++({NAME})")
# The operands' first name in `.size scale, .Lfunc_end0-scale`
FIRST_NAME = re.compile(NAME)
# ; codeLenInByte = 136
CODE_SIZE = re.compile(r"; codeLenInByte = (\d{1,12})\b")
# .amdhsa_inst_pref_size instprefsize(.Lfunc_end3-scale)
END_LABEL = re.compile(r"\.Lfunc_end\d++")
# s_endpgm, s_branch loop, s_setpc_b64 s[30:31]
LAST_INSTRUCTION = re.compile(r"s_(?:endpgm|code_end|branch|set_?pc_[bi]64)\b")

# In a .S file, # can begin a line for the C preprocessor as well as a comment: #define LANES 64
PREPROCESSOR = re.compile(r"#[ \t]?(?:define|undef|include|if|ifn?def|elif|else|endif)\b")

BLOCK_ENDS = {
    ".amdhsa_kernel": ".end_amdhsa_kernel",
    ".amdgpu_metadata": ".end_amdgpu_metadata",
    ".macro": ".endm",
}
LINKAGE = frozenset({".globl", ".global", ".weak", ".local", ".protected", ".hidden", ".internal"})
ALIGNMENT = frozenset({".p2align", ".align", ".balign"})
IGNORED = (".cfi_", ".file", ".ident", ".addrsig", ".type", ".cg_profile", ".loc_label")
IGNORED_SECTIONS = (".debug_", ".eh_frame", ".note.GNU-stack", ".comment", ".linker-options", ".llvm")
# After the last function, so that the instruction prefetcher stays in bounds.
PADDING = (".p2alignl", ".fill")
# What can stand between a function's last instruction and the next function.
FILLER = (".set ", "s_nop ", *ALIGNMENT, *PADDING)


class Symbol(Struct):
    """A function or variable, and its lines."""

    section: str  # such as ".text" or ".rodata"; empty for a symbol that is assigned a value
    lines: list[str] = []
    is_ended: bool = False
    code_bytes: int | None = None


class Module:
    """The symbols, kernel descriptors and metadata of one module of assembly."""

    def __init__(self, text: str) -> None:
        self.symbols: dict[str, Symbol] = {}
        self.linkage: defaultdict[str, set[str]] = defaultdict(set)
        self.descriptors: dict[str, list[str]] = {}
        self.metadata: list[str] | None = None
        self.settings: list[str] = []  # what holds for every kernel, and whatever is not understood
        self.damage: str | None = None
        self.unclosed_block: str | None = None  # the damage, if it is of a kind that no macro can explain

        self._announced = set(ANNOUNCED.findall(text))
        self._sections = [".text"]  # a stack
        self._previous = ".text"
        self._open: dict[str, str] = {}  # the symbol that each section is in
        self._opened_in: dict[str, str] = {}  # the reverse
        self._alignment: list[str] = []
        self._last_function: Symbol | None = None
        text = DEBUG_DATA.sub(r"\1", text)
        self._text = BLOCK_COMMENT.sub(r"\1", text) if "/*" in text else text
        self._lines = iter(self._text.split("\n"))
        for line in self._statements():
            self._add(line)
        # Assembly that is written by hand need not give sizes.
        for name in dict.fromkeys(self._open.values()) if "-- Begin function" in text else ():
            if name in self._announced and not self.symbols[name].is_ended:
                self.damage = f"it is cut short in {name[:200]}"
                del self.symbols[name]

    def _statements(self) -> Iterator[str]:
        for line in self._lines:
            if self._last_function and (size := CODE_SIZE.match(line)):
                self._last_function.code_bytes = int(size[1])
            line = tidy(line)
            start = 0
            while label := LABEL.match(line, start):
                yield label[1] + ":"
                start = label.end()
            if start < len(line) and (line[start] != "#" or PREPROCESSOR.match(line, start)):
                yield line[start:]

    def _add(self, line: str) -> None:
        word, _, operands = line.partition(" ")
        if word[0] == "." and self._directive(word, operands):
            return
        if self._sections[-1].startswith(IGNORED_SECTIONS):
            return
        if line[-1] == ":" and not operands and self._begins_symbol(line[:-1]):
            self._begin(line[:-1])
        elif ("=" in line or word[0] == ".") and (match := ASSIGNMENT.match(line)):
            self._assign(match[1] or match[2], line[match.end() :].strip())
        else:
            self._append(line)

    def _append(self, line: str) -> None:
        if name := self._open.get(self._sections[-1]):
            self.symbols[name].lines += [*self._alignment, line]
        elif not line.startswith(PADDING) and not (line.startswith(".L") and line[-1] == ":"):
            self.settings.append(line)
        self._alignment = []

    def _directive(self, word: str, operands: str) -> bool:
        """Handle a directive that says where things go, and return False for any other."""
        name = match[0] if (match := FIRST_NAME.match(operands)) else ""
        if word in BLOCK_ENDS:
            self._block(word, operands)
        elif word in LINKAGE or word == ".amdgpu_hsa_kernel":
            self.linkage[name].add(word)
        elif word in ALIGNMENT:
            self._alignment = [f"{word} {operands}"]
        elif word == ".size":
            self._end(name)
        elif word in (".comm", ".lcomm", ".amdgpu_lds"):
            self.symbols[name] = Symbol(word, [word + operands.removeprefix(name)], is_ended=True)
        else:
            return self._switch_section(word, operands) or word.startswith(IGNORED)
        return True

    def _switch_section(self, word: str, operands: str) -> bool:
        current = self._sections[-1]
        if word in (".text", ".data", ".bss", ".rodata"):
            self._sections[-1] = word
        elif word in (".section", ".pushsection"):
            self._sections[len(self._sections) - (word == ".section") :] = [operands.split(",")[0].strip('"')]
        elif word == ".popsection":
            self._sections = self._sections[:-1] or [".text"]
        elif word == ".previous":
            self._sections[-1] = self._previous
        else:
            return False
        self._previous, self._alignment = current, []
        return True

    def _block(self, word: str, operands: str) -> None:
        lines = []
        for line in self._lines:
            if tidy(line).startswith(BLOCK_ENDS[word]):
                break
            lines.append(line)
        else:
            self.damage = self.unclosed_block = f"it is cut short in `{word} {operands[:200]}".strip() + "`"
            return
        self._alignment = []
        if word == ".amdgpu_metadata":
            self.metadata = [*(self.metadata or ()), *lines]
        elif word == ".amdhsa_kernel":
            # The number in the label of the kernel's end counts the functions before it.
            settings = (END_LABEL.sub(".Lfunc_end", tidy(line)) for line in lines)
            self.descriptors.setdefault(operands, []).extend(filter(None, settings))
        else:
            self.settings += filter(None, map(tidy, [f"{word} {operands}", *lines]))

    def _begins_symbol(self, label: str) -> bool:
        if label in self._announced:
            return True
        section = self._sections[-1]
        return not section.startswith(".text") or (section not in self._open and not label.startswith(".L"))

    def _begin(self, name: str) -> None:
        if name in self.symbols:
            self.damage = f"it defines {name[:200]} twice"
        section = self._sections[-1]
        # Without an end, code runs on into what follows it, and a table can be indexed past a label.
        if (before := self._open.get(section)) and not self._stops(self.symbols[before]):
            self.symbols[before].lines.append(f".followed_by {name}")
        self.symbols[name] = Symbol("." + section.lstrip(".").partition(".")[0], self._alignment)
        self._open[section], self._opened_in[name], self._alignment = name, section, []
        if section.startswith(".text"):
            self._last_function = self.symbols[name]

    def _stops(self, function: Symbol) -> bool:
        """Return whether execution cannot go on past a function's last line."""
        for line in reversed(function.lines):
            if line[-1] == ":":
                if self._uses[line[:-1]] != 1:  # a branch may lead here
                    return False
            elif not line.startswith(FILLER):
                return LAST_INSTRUCTION.match(line) is not None
        return False

    @cached_property
    def _uses(self) -> Counter[str]:
        """Count how often each name is written."""
        return Counter(FIRST_NAME.findall(self._text))

    def _end(self, name: str) -> None:
        if name in self.symbols:
            self.symbols[name].is_ended = True
            if self._open.get(section := self._opened_in.get(name, "")) == name:
                del self._open[section]

    def _assign(self, name: str, value: str) -> None:
        symbol = self.symbols.setdefault(name, Symbol("", is_ended=True))
        symbol.lines.append(f"= {value}")
        # Where it stands decides which of a symbol's values the code sees.
        if len(symbol.lines) > 1 or self._sections[-1] in self._open:
            self._append(f".set {name}, {value}")


def tidy(line: str) -> str:
    """Return a line without its comment, and with single spaces between its words."""
    if '"' in line:
        word, *rest = COMMENT.sub(r"\1", line).split(maxsplit=1) or [""]
        return " ".join([word, *rest]).strip()
    return " ".join(line.partition(";")[0].partition("//")[0].split())
