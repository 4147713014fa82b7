"""Reads the messages of make, ninja, Meson and configure."""

from triage.findings.parsing.form import Block, Match, NotThisForm, form, severity_of
from triage.text.regex import regex

_CONSEQUENCE = regex(r"\[.*\] (?!.*\(ignored\))|rebuilding '.*': subcommand failed")
_NO_PROBLEM = regex(r"\[.*\(ignored\)|Waiting for unfinished|Deleting (?:intermediate )?file|wait: ")


@form(
    r"(?<![a-z])(?:g?make|mingw32-make|ninja|configure)(?:\.exe)?(?:\[\d+\])?: "
    r"(?:\*\*\* |(?P<severity>error|fatal|[Ww]arning|WARNING): )(?P<message>.+)",
    "*** ",
    having=("make", "ninja", "configure"),
)
def from_tool(match: Match, block: Block) -> None:
    """Read a message that starts with the tool's name.

    make[2]: *** No rule to make target 'gemm.hip', needed by 'gemm.o'.  Stop.
    """
    message = match["message"].removesuffix("  Stop.")
    if _NO_PROBLEM.match(message):
        return
    if _CONSEQUENCE.match(message):
        block.report_consequence("build-system", match[0])
    else:
        block.report("build-system", severity_of(match["severity"] or "error"), message)


@form(r"ninja: build stopped: .+", "build stopped")
def stopped(match: Match, block: Block) -> None:
    """Read ninja's last line after a failure.

    ninja: build stopped: subcommand failed.
    """
    block.report_consequence("build-system", match[0])


@form(
    r":(?P<line>\d{1,9})(?:: \*\*\* (?=.*Stop\.$)|(?::\d+)?: (?P<severity>ERROR|WARNING): )(?P<message>.+)",
    "*** ",
    "ERROR: ",
    "WARNING: ",
)
def located(match: Match, block: Block) -> None:
    """Read an error in a Makefile or in meson.build.

    Makefile:3: *** missing separator.  Stop.   or   meson.build:4:0: ERROR: Dependency "hip" not found
    """
    file = block.path_before(match)
    if match["severity"] and not file.endswith("meson.build"):
        raise NotThisForm
    message = match["message"].removesuffix("  Stop.")
    block.report("build-system", severity_of(match["severity"] or "error"), message, file, match["line"])
