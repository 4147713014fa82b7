"""The `triage doctor` command."""

import click
import msgspec

from triage.jobs.doctor import Diagnosis, diagnose
from triage.model.document import SCHEMA
from triage.redaction.documents import redacted
from triage.redaction.process import redactor


@click.command("doctor")
@click.option("--format", type=click.Choice(["text", "json"]), default="text", help="What to print.")
def command(format: str) -> None:
    """Show which tools were found, try them on a sample kernel, and say what is lost without the rest."""
    diagnosis = redacted(redactor(), diagnose())  # a broken tool's message can quote the environment
    if format == "json":
        head = {"kind": "doctor", "schema": SCHEMA, "complete": True, "gaps": []}
        click.echo(msgspec.json.format(msgspec.json.encode(head | msgspec.to_builtins(diagnosis))))
    else:
        click.echo("\n".join(_lines(diagnosis)))


def _lines(diagnosis: Diagnosis) -> list[str]:
    lines = []
    for tool in diagnosis.tools:
        if tool.path is None:
            lines.append(f"{tool.name:14}not found: {tool.without}")
        else:
            lines.append(f"{tool.name:14}{tool.path}" + (f" ({tool.version})" if tool.version else ""))
            if tool.problem:
                lines.append(f"{'':14}does not start ({tool.problem}): {tool.without}")
            lines += [f"{'':14}also {other}" for other in tool.others]
    lines.append("")
    if diagnosis.hip_problem:
        lines.append(f"{'HIP':14}cannot compile a kernel: {diagnosis.hip_problem}")
    elif diagnosis.hip_compiler:
        lines.append(f"{'HIP':14}{diagnosis.hip_compiler} compiles a kernel")
    for style, problem in diagnosis.cmake_problems.items():
        result = f"cannot be built: {problem}" if problem else "builds"
        lines.append(f"{'CMake':14}a project that {style} {result}")
    if diagnosis.disassembly_problem:
        lines.append(f"{'ISA':14}the kernel cannot be disassembled: {diagnosis.disassembly_problem}")
    elif diagnosis.disassembles:
        lines.append(f"{'ISA':14}the kernel can be disassembled")
    lines.append(f"{'AMD GPUs':14}{', '.join(diagnosis.gpus) or 'none; triage needs none'}")
    lines.append(f"{'targets':14}{diagnosis.default_targets}, unless --arch or the project names others")
    return lines
