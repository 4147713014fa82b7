"""Reads a log in one pass and in bounded memory.

The log is unpacked and cleaned (input/), and searched for trigger words. Each line that holds one goes to the
producer whose form matches it, or else to the safety net. They report to a Collector (results/).
"""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import BinaryIO

from triage.findings.input.text import NotText, UnsupportedCompression, plain_text
from triage.findings.input.unpack import Unpacker
from triage.findings.input.window import LINE_BYTES, Line, Window, without_controls
from triage.findings.parsing import glog
from triage.findings.parsing.form import Block, NotThisForm
from triage.findings.results.collector import Collector
from triage.findings.scanner import safety_net
from triage.findings.scanner.quotations import is_quoted
from triage.findings.scanner.triggers import is_harmless_word, triggers
from triage.model.document import Gap
from triage.model.errors import Unreadable
from triage.model.finding import Findings
from triage.text.progress_bar import ProgressBar
from triage.text.regex import regex

STEP_BYTES = 1 << 20
LOOK_BEHIND = 16 << 10
MAX_UNKNOWN_IN_LINE = 100
_PROBE_BYTES = 256
# build.log, build.log.br, dmesg.txt, logs.7z
_NAME_OF_LOG = regex(r"(?i)\.(?:log|txt|err|stdout|stderr)(?:\.\w{1,4})?$|\.(?:7z|rar|lz4|lzma|lz|br|z)$")


def scan(stream: BinaryIO, name: str, roots: Sequence[str] = ()) -> Findings:
    """Return the findings of a log, or of an archive of logs. Paths under `roots` become relative."""
    collector = Collector(roots)
    scan_into(collector, stream, name)
    return collector.document()


def scan_into(collector: Collector, stream: BinaryIO, name: str, bar: ProgressBar | None = None) -> None:
    """Add the findings of one file to those of others. The bar moves by the bytes that are read."""
    logs_before, gaps_before = len(collector.logs), len(collector.gaps)
    binaries = []
    for member, chunks in Unpacker(bar).logs(stream, name):
        label = without_controls(member.encode(errors="replace").decode())
        try:
            with collector.reading(label):
                _read(plain_text(chunks), collector)
        except NotText as error:
            collector.logs.pop()
            gap = f"{label} was not read: {error}"
            if isinstance(error, UnsupportedCompression) or _NAME_OF_LOG.search(label):
                collector.gaps.append(Gap(gap, "findings"))
            else:
                binaries.append(gap)
        except Unreadable as error:
            collector.gaps.append(Gap(f"{label} was not read to its end: {error}", "findings"))
    has_logs = len(collector.logs) > logs_before
    collector.gaps += [Gap(message, "detail" if has_logs else "findings") for message in binaries]
    if not has_logs and len(collector.gaps) == gaps_before:
        collector.gaps.append(Gap(f"{without_controls(name)} holds no logs", "findings"))


def _read(chunks: Iterator[bytes], collector: Collector) -> None:
    bytes(8 << 20)  # once it has freed a block this large, glibc stops unmapping the heap after each chunk
    window = Window(chunks)
    done, step = 0, STEP_BYTES
    while done < window.end or window.grow():
        stop = min(window.end, done + step)
        done = _read_stretch(window, done, stop, collector)
        # A long line can hold a trigger every few bytes, and only the first in each piece of it counts.
        step = min(_PROBE_BYTES, STEP_BYTES) if done - stop > _PROBE_BYTES else STEP_BYTES
        window.release(done - LOOK_BEHIND)
    if window.damage:  # what came before it still counts
        raise window.damage


def _read_stretch(window: Window, start: int, stop: int, collector: Collector) -> int:
    """Read the messages whose triggers end between two offsets, and return how far that got."""
    search = triggers()
    data, base = window.data, window.base  # reading a message may move them
    origin = max(base, start - search.longest)
    ends = search.ends(data, origin - base, stop - base)
    done = start
    at = bisect_right(ends, done - origin)
    while at < len(ends):
        end = origin + ends[at]
        if not is_harmless_word(data, end - base):
            line = window.line_around(end - 1)
            done = min(line.end, line.start + LINE_BYTES)
            if line.start not in window.claimed:
                _read_line(window, line, collector)
        at = bisect_right(ends, done - origin, at + 1)
    return max(done, stop)


def _read_line(window: Window, line: Line, collector: Collector) -> None:
    """Give the line to the first form that accepts it, or else to the safety net."""
    if "F" in line.prefix and glog.read_fatal(Block(window, collector, line, "glog", 0)):
        return
    for form, match in triggers().candidates(line.text):
        if is_quoted(line.text, match.start()):
            return
        with suppress(NotThisForm):
            form.read(match, Block(window, collector, line, form.producer, match.start()))
            return
    _read_unknown(window, line, collector)


def _read_unknown(window: Window, line: Line, collector: Collector) -> None:
    """Give the line to the safety net, which is too slow for every piece of a line of many megabytes."""
    number = window.line_number(line.start) if line.end - line.start > LINE_BYTES else None
    if number and collector.failures.unknown_in_line[number] >= MAX_UNKNOWN_IN_LINE:
        collector.add_gap(
            Gap(f"only the first {MAX_UNKNOWN_IN_LINE} unknown errors of one line are listed", "detail")
        )
    elif (column := triggers().safety_net_column(line)) is not None:
        is_reported = safety_net.read(Block(window, collector, line, "safety_net", 0), column)
        collector.failures.unknown_in_line[number or 0] += is_reported
