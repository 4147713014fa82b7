"""The `triage where` command."""

from collections.abc import Iterator

import click
import msgspec

from triage.cli.options.general import selection_options
from triage.compare.selection import Selection
from triage.jobs.where import Location, Locations, where
from triage.model.document import SCHEMA
from triage.redaction.documents import redacted
from triage.redaction.process import redactor
from triage.text.escapes import blank_controls
from triage_printers.device_code.places import place_lines


@click.command("where")
@click.argument("path")
@click.argument("offset")
@selection_options
@click.option("--format", type=click.Choice(["text", "json"]), default="text", help="What to print.")
def command(path: str, offset: str, selection: Selection, format: str) -> None:
    """Show the kernel, the source line and the instructions at an offset of AMD GPU code.

    PATH is a code object, a library, or a file:// URI as rocgdb lists it. OFFSET is an address in the code
    object, such as 0x1620, or KERNEL+0x20.
    """
    found = where(path, offset, selection)
    if format == "json":
        document = {
            "kind": "locations",
            "schema": SCHEMA,
            "complete": not found.gaps,
            "gaps": msgspec.to_builtins(found.gaps),
            "total": found.total,
            "locations": list(map(_fields, found.locations)),
        }
        click.echo(msgspec.json.format(msgspec.json.encode(redacted(redactor(), document))))
    else:
        click.echo(blank_controls(redactor().code("\n\n".join(_paragraphs(found)))))


def _fields(location: Location) -> dict[str, object]:
    fields, place = msgspec.structs.asdict(location), location.place
    del fields["place"]
    return {
        **fields,
        **place._asdict(),
        "source": [each._asdict() for each in place.source],
        "instructions": [each._asdict() for each in place.instructions],
    }


def _paragraphs(found: Locations) -> Iterator[str]:
    if found.total > 1:
        shown = f"; the first {len(found.locations)} follow" if found.total > len(found.locations) else ""
        yield (
            f"The offset fits {found.total:,} places{shown}."
            " To choose one, give --target, --kernel or the code object's URI."
        )
    for each in found.locations:
        reading = ", taking the offset from the start of the file" if each.is_file_offset else ""
        yield "\n".join(place_lines(each.place, each.name, f"{each.origin} [{each.target}]{reading}"))
    yield from (f"Not searched: {gap.message}" for gap in found.gaps)
