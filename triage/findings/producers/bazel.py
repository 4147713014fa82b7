"""Reads Bazel's messages. Many programs print "ERROR:", so only its own places and phrases count."""

from triage.findings.parsing.form import Block, Match, form, severity_of
from triage.text.regex import regex

_CONSEQUENCE = regex(
    r".{1,500} failed: (?:\((?:Exit \d+|Killed|Aborted|Segmentation fault)\)|.{0,200}error executing)"
    r"|Build did NOT complete|Analysis of target .* failed|.* depends on .* which failed to fetch"
    r"|.* failed: \d+ input file\(s\) (?:do not exist|are in error)|Couldn't start the build"
    r"|fetching \w+ rule"
)
_TRACEBACK = regex(r"(?:\s+\S|Traceback \(most)")
_CAUSE = regex(r"^Error(?: in \w+)?: .+")


def _report(block: Block, match: Match, *place: str) -> None:
    message = match["message"]
    if message.endswith(("(most recent call last):", "':")):
        block.take_all(_TRACEBACK)
        if cause := block.take_next(_CAUSE):
            message = f"{message.removesuffix('Traceback (most recent call last):')} {cause[0]}"
    if _CONSEQUENCE.match(message.lstrip()):
        block.report_consequence("build-system", message)
    else:
        block.report("build-system", severity_of(match["severity"]), message, *place)


@form(
    r"(?P<severity>ERROR|WARNING): (?P<file>\S.{0,500}?(?:BUILD|WORKSPACE|\.bazel|\.bzl|\.bzlmod))"
    r":(?P<line>\d{1,9}):\d+: (?P<message>.+)",
    "ERROR: ",
    "WARNING: ",
)
def located(match: Match, block: Block) -> None:
    """Read an error or a warning that names a place in a build file.

    ERROR: /src/tern/gpu/BUILD:44:11: no such target '//tern/gpu:plan'
    """
    _report(block, match, match["file"], match["line"])


@form(
    r"(?P<severity>ERROR): (?P<message>(?:no such (?:package|target) '|Skipping '[/@:]"
    r"|[Ee]rror loading package"
    r"|An error occurred during the fetch of repository|Config value '|Build did NOT complete"
    r"|Analysis of target '|Error computing the main repository mapping).*)",
    "ERROR: ",
)
def unlocated(match: Match, block: Block) -> None:
    """Read an error that names no place.

    ERROR: Skipping '//tern:nope': no such target '//tern:nope'
    """
    _report(block, match)
