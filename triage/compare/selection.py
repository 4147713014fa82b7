"""Selects kernels by --kernel and --target."""

import re

from msgspec import Struct

from triage.model.errors import TriageError
from triage.model.kernel import Kernel


class Selection(Struct, frozen=True):
    """The kernels and targets that the user asked about. It is false if it keeps all."""

    kernel: str | None = None  # a regular expression, sought in the name and the symbol
    targets: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        try:
            re.compile(self.kernel or "")
        except re.error as error:
            raise TriageError(f"--kernel {self.kernel!r} is no regular expression: {error}") from error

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
        return self.kernel is None or any(
            re.search(self.kernel, name) for name in (kernel.name, kernel.symbol)
        )
