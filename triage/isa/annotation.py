"""Lists machine code with its structure beside it, for `triage kernels --show structure`."""

from collections import defaultdict

from triage.isa.program import Program

HEADING = "block  loops  live  instruction"


def annotated(program: Program) -> str:
    """Return the code with each instruction's block, loop depth, live VGPRs and source line."""
    lines = [HEADING]
    for function in program.functions:
        lines += [f"; ---- callee {function.name}"] if function.name else []
        live = list(map(str, function.live_vgprs())) if program.is_amdgpu else None
        labels = defaultdict(list)
        for label, index in function.labels.items():
            labels[index].append(f"{'':20}{label}:")
        location = None
        for number, block in enumerate(function.blocks):
            lines += labels[block.start]
            for index in range(block.start, block.end):
                each = function.instructions[index]
                source = f"  ; {each.location}" if each.location and each.location != location else ""
                location = each.location or location
                columns = f"{number if index == block.start else '':>5}  {'|' * each.depth:5}"
                lines.append(f"{columns}  {live[index] if live else '':>4}    {each.text}{source}")
    return "".join(f"{line}\n" for line in lines)
