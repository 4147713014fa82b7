"""triage doctor"""

import click
import msgspec

from triage.jobs.doctor import Diagnosis, diagnose
from triage.model.document import SCHEMA


@click.command("doctor")
@click.option(
    "--format", "format", type=click.Choice(["text", "json"]), default="text", help="What to print."
)
def command(format: str) -> None:
    """Show which tools were found, and what is lost without the rest."""
    diagnosis = diagnose()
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
            lines += [f"{'':14}also {other}" for other in tool.others]
    lines.append("")
    if diagnosis.hip_problem:
        lines.append(f"{'HIP':14}cannot compile a kernel: {diagnosis.hip_problem}")
    elif diagnosis.hip_compiler:
        lines.append(f"{'HIP':14}{diagnosis.hip_compiler} compiles a kernel")
    lines.append(f"{'AMD GPUs':14}{', '.join(diagnosis.gpus) or 'none; triage needs none'}")
    lines.append(f"{'targets':14}{diagnosis.default_targets}, unless --arch or the project names others")
    return lines
