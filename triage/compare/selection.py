"""Selects kernels by --kernel and --target."""

import re
import warnings
from functools import cache

from msgspec import Struct

from triage.kernels.naming.labels import stands_for
from triage.model.errors import TriageError
from triage.model.kernel import Kernel

# "gemm<16>(float*)", "(anonymous namespace)::k": a name as triage prints it, and so perhaps no expression
PRINTED_NAME = re.compile(r"(?:\(anonymous namespace\)|[\w.])(?:[\w :.]*[<(\[]|::).*")
# "matmul (BLOCK=64, num_warps=4)": one specialisation of a kernel
WITH_CONSTANTS = re.compile(r"(.+) \((\w+=.*)\)")
# "  [gfx90a, gfx942]" after a name
TARGETS = re.compile(r"  \[[^\]]*\]$")


@cache
def _compiled(text: str) -> re.Pattern[str]:
    """Return the text of --kernel as a regular expression. A printed name need not be a valid one."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return re.compile(text)
    except re.error as error:
        if not PRINTED_NAME.fullmatch(text):
            raise TriageError(f"--kernel {text!r} is no regular expression: {error}") from error
        return re.compile(re.escape(text))


@cache
def _label(text: str) -> str | None:
    """Return the text of --kernel without a list of targets, if it can be a printed name."""
    return TARGETS.sub("", text) if PRINTED_NAME.fullmatch(text) else None


def _is_specialisation(label: str, kernel: Kernel) -> bool:
    if not (match := WITH_CONSTANTS.fullmatch(TARGETS.sub("", label))) or match[1] != kernel.name:
        return False
    constants = dict(kernel.variant)
    settings = (each.partition("=") for each in re.split(r", (?=\w+=)", match[2]))
    return all(constants.get(name, "(none)") in value.split(" -> ") for name, _, value in settings)


class Selection(Struct, frozen=True):
    """The kernels and targets that the user asked about. It is false if it keeps all."""

    kernel: str | None = None  # a printed name or a regular expression, sought in the name and the symbol
    targets: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        _compiled(self.kernel or "")

    @property
    def pattern(self) -> re.Pattern[str]:
        """The text of --kernel as a regular expression."""
        return _compiled(self.kernel or "")

    def __bool__(self) -> bool:
        return self.kernel is not None or bool(self.targets)

    def __str__(self) -> str:
        options = [f"--kernel {self.kernel!r}"] if self.kernel is not None else []
        return " ".join(options + [f"--target {target}" for target in self.targets])

    def keeps_target(self, target: str | None) -> bool:
        """Return whether a target is selected.

        gfx90a selects gfx90a:xnack- too, and an unknown one might be any.
        """
        if not self.targets or target is None:
            return True
        processor, *features = target.split(":")
        wanted = (name.split(":") for name in self.targets)
        return any(name == processor and set(needed) <= set(features) for name, *needed in wanted)

    def keeps(self, kernel: Kernel) -> bool:
        """Return whether a kernel is selected."""
        if not self.keeps_target(kernel.target):
            return False
        if self.kernel is None or self.keeps_name(kernel.name) or self.pattern.search(kernel.symbol):
            return True
        return bool(kernel.variant) and _is_specialisation(self.kernel, kernel)

    def keeps_name(self, name: str) -> bool:
        """Return whether the expression is found in this name, or the printed name stands for it."""
        label = _label(self.kernel or "")
        if label and (label in name or stands_for(label, name)):
            return True
        return bool(self.pattern.search(name))
