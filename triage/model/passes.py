"""The compiler pass at which two versions of a kernel diverge."""

from typing import Literal

from msgspec import Struct

INPUT = "input"  # stands in place of a pass's name for the code that a log starts with


class FirstPass(Struct):
    """The pass after which the two sides differ for good, or the finding that no pass is to blame."""

    name: str  # as the compiler's options spell it, such as "loop-vectorize"; "input" if `is_input`
    stage: str  # the form of the code after it: "llvm", "mir", "ttir", "ttgir", "mlir" or "hlo"
    diff: str  # unified, of the two sides just after it
    title: str | None = None  # as the log prints it, such as "LoopVectorizePass", where that is another name
    # The sides differ in the first dump and never agree again, so the cause lies before the passes.
    is_input: bool = False
    # Flags, attributes or metadata differed earlier already. This pass is where the instructions diverge.
    flags_differ_before: bool = False
    # If flags differed: a later pass from which on the sides differ in more than order and operands.
    reshaped_by: str | None = None
    side: Literal["old", "new"] | None = None  # only this side's log has the pass at this point
    old_name: str | None = None  # the old side runs this other pass at this point
    # The kernel is cut out of its module only later, so the whole modules were compared.
    whole_module: bool = False
    caveat: str | None = None  # what the log does not show, and so could be the true cause
