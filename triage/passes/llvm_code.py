"""The canonical text of one function in a dump of LLVM IR or of machine IR.

A log holds hundreds of versions of a function, so all the work is done by regular expressions on whole
texts. A dump of one function lacks the definitions of its attribute groups and metadata; `llvm_log` adds
those from the last dump of the module.
"""

import re

from msgspec import Struct

from triage.kernels.canonical.graph import literal
from triage.kernels.formats.llvm import syntax
from triage.kernels.formats.llvm.syntax import NAME, STRING

# What the canonical text numbers: %12, bb.3
NUMBERED = re.compile(r"%\d+\b|\bbb\.\d+\b")
# ; preds = %4
COMMENT = re.compile(r";.*+")
DEBUG_WORDS = ("!dbg", "!DIAssignID", "!srcloc", "!heapallocsite", "!kernel_arg_name")
# for.body:
LABEL = re.compile(rf"\n({NAME}):")
# The label of the first block, which is printed only if the block has a name.
ENTRY_LABEL = re.compile(rf"(?<=\{{)\n{NAME}:")
# , !llvm.loop !12, which every loop has under -g
LOOP_ATTACHMENT = re.compile(r", !llvm\.loop !\d++")
# The number in "!tbaa !9" or "call void @f() #5", which depends on the rest of the module.
# In machine IR it can be an address: !tbaa <0x55d0c0>
NODE_NUMBER = re.compile(r" (?:[!#]\d++|<0x[0-9a-f]++>)(?![^\s,)])")
# A string, to be stepped over, or a name: "a%b", @table, %sum
IR_NAME = re.compile(rf"({STRING}|[@%]{NAME})", re.ASCII)
MACHINE_NAME = re.compile(rf"({STRING}|@{NAME}|%\d++|bb\.\d++)", re.ASCII)
# The slot index in front of a machine instruction: "128B\t"
SLOT_INDEX = re.compile(r"\n(?:\d++B)?\t")
# Each of these starts with a literal, which is searched for far more quickly than a choice of several.
MACHINE_NOISE = (
    re.compile(r"\n *+DBG_.*+"),  # DBG_VALUE %4, $noreg, !"n"
    re.compile(r", debug-(?:location !\d++|instr-number \d++)"),
    re.compile(r" debug-location !\d++"),  # of an instruction with no operands
    re.compile(r", TracksDebugUserValues"),
    re.compile(r" \{(?=\n)"),  # opens a bundle, but under -g it stands in the line's comment
    re.compile(rf" \(%ir-block\.{NAME}\)"),  # bb.3 (%ir-block.for.body):
)
# The IR's value or block that an instruction refers to: %ir.sum
IR_REFERENCE = re.compile(rf"%ir(?:-block)?\.{NAME}")
# bb.3.for.body, %stack.0.tile
NAMED_BLOCK_OR_SLOT = re.compile(r"((?:bb|%stack)\.\d++)\.[-\w$.]++")
# What says how an instruction may be optimised, and not what it does: nnan, nsw, noundef, align 4, !tbaa
IR_FLAGS = re.compile(
    r" (?:fast|nnan|ninf|nsz|arcp|contract|afn|reassoc|nuw|nsw|nusw|exact|disjoint|nneg|samesign|inbounds"
    r"|noundef|nonnull|noalias|nocapture|nofree|readonly|readnone|writeonly|returned|tail|(?:local_)?unnamed_addr"
    r"|(?:nofpclass|captures|range|dereferenceable(?:_or_null)?)\([^()\n]*+\)|align \d++)(?![^\s,)])"
    r"|, (?:align \d++|![\w.]++)"
)
# The same in machine IR, with what is known of the memory that an instruction reads: :: (load (s32) ...)
MACHINE_FLAGS = re.compile(
    r" (?:nnan|ninf|nsz|arcp|contract|afn|reassoc|nuw|nsw|nusw|exact|disjoint|nneg|samesign|inbounds"
    r"|nofpexcept)(?= )| :: \(.*+"
)


class Function(Struct, frozen=True):
    """One version of a function."""

    text: str
    is_machine: bool = False
    attributes: str = ""  # those that the comment above it lists
    loops: tuple[str, ...] = ()  # what loop passes have shown since `text`; they print only their loop

    @property
    def stage(self) -> str:
        """The name of its stage."""
        return "mir" if self.is_machine else "llvm"


def split_at_names(function: Function, with_flags: bool) -> list[str]:
    """Return the function's text without noise, in pieces. Every second piece is a name or a string."""
    if function.is_machine:
        text = _without_comments(SLOT_INDEX.sub("\n", literal(function.text)))
        for noise in (*MACHINE_NOISE, NODE_NUMBER):
            text = noise.sub("", text)
        text = NAMED_BLOCK_OR_SLOT.sub(r"\1", IR_REFERENCE.sub("%ir", text))
        return MACHINE_NAME.split(_tidy(text if with_flags else MACHINE_FLAGS.sub("", text)))
    text = "\nloop after a loop pass:".join([function.text, *function.loops])
    text = without_debug_info(literal(text))
    text = NODE_NUMBER.sub("", LOOP_ATTACHMENT.sub("", _without_comments(text)))
    text = LABEL.sub(r"\n%\1:", ENTRY_LABEL.sub("", _tidy(text), count=1))
    return IR_NAME.split(text if with_flags else IR_FLAGS.sub("", text))


def without_debug_info(text: str) -> str:
    """Return IR without its debug records and source locations."""
    text = syntax.without_debug_lines(text)
    return syntax.DEBUG_ATTACHMENT.sub("", text) if any(word in text for word in DEBUG_WORDS) else text


def _without_comments(text: str) -> str:
    return syntax.without_comments(text) if '"' in text else COMMENT.sub("", text)


def _tidy(text: str) -> str:
    return "\n".join(filter(None, map(str.rstrip, text.split("\n"))))
