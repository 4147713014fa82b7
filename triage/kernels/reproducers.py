"""Picks from a kernel's stages what a maintainer of its compiler needs."""

import re
import textwrap

from triage.model.kernel import Kernel
from triage.model.reproducer import DISPATCH, TRITON_METADATA

TRITON_DUMPS = {"ttir": "ttir", "ttgir": "ttgir", "options": TRITON_METADATA}
# From "  hal.executable private @main_dispatch_0 {" to the brace that is as far indented
EXECUTABLE = re.compile(r"^( *)hal\.executable (?:private |public )?(@.*\n(?:\1 .*\n)*\1\}.*)", re.MULTILINE)
# #map = affine_map<(d0) -> (d0)>
ALIAS = re.compile(r"^[#!][\w.]+ = .*\n", re.MULTILINE)


def standalone_ir(kernel: Kernel) -> str | None:
    """Return a module of just this kernel, from the last of its stages that can make one."""
    return next(filter(None, (stage.standalone() for stage in reversed(kernel.stages))), None)


def dumps_of(kernel: Kernel) -> dict[str, str]:
    """Return Triton's files or IREE's dispatch for a kernel, by the endings that their files get."""
    readers = dict(kernel.dumps)
    dumps = {name: readers[stage]() for stage, name in TRITON_DUMPS.items() if stage in readers}
    program = readers["executable-sources"]() if "executable-sources" in readers else ""
    for indent, rest in EXECUTABLE.findall(program):
        if f"export public @{kernel.symbol} " in rest:
            # A private one would be dropped as unused.
            executable = textwrap.dedent(f"{indent}hal.executable public {rest}\n")
            dumps[DISPATCH] = "".join(ALIAS.findall(program)) + executable
    return dumps
