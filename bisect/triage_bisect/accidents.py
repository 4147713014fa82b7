"""Tells what the machine did to a command from what the commit did."""

import re
import shutil
import signal
from pathlib import Path

OUT_OF_SPACE = "ran out of disk space"
LOW_DISK_BYTES = 1 << 20
SHELL_SIGNAL_BASE = 128
# No program sends these to itself by crashing.
OUTSIDE_SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGKILL, signal.SIGTERM, signal.SIGXFSZ)
# cp: error writing 'k.o': No space left on device
DISK_FULL = re.compile(rb"No space left on device|Disk quota exceeded")
_ENDED = rb"(?:Killed|Terminated|Hangup|File size limit exceeded)"
# Killed
# build.sh: line 3:  4242 Killed      nvcc -c k.cu
# nvcc error   : 'cicc' died due to signal 9 (Kill signal)
# cp: error writing 'k.o': File too large
CUT_SHORT = re.compile(
    rb"%b(?: \(core dumped\))?\r?$|\S{1,200}: line \d+: +\d+ %b" % (_ENDED, _ENDED)
    + rb"|\S{1,200}: (?:fatal )?error: (?:unable to execute command: )?%b" % _ENDED
    + rb"|(?:nvcc error +: '\S{1,200}' died due to|child died with) signal (?:1|2|9|15|25)\b"
    + rb"|\S.{0,1000}(?:: |\] )(?:File too large|Input/output error)\b"
)
# clang: error: unable to execute command: Killed
ACCIDENT = re.compile(
    rb"Killed|Terminated|Hangup|died (?:due to|with) signal (?:1|2|9|15|25)\b|File size limit exceeded"
    rb"|[Oo]ut of memory|Cannot allocate|bad_alloc|File too large|Input/output error"
    rb"|temporarily unavailable|Could not resolve|[Tt]imed out|Connection (?:refused|reset)"
    rb"|Failed to (?:clone|download)"
)
SIGNS = {"accident": ACCIDENT, "disk full": DISK_FULL}
LONGEST_LINE = 2000


class Signs:
    """What a command's output shows, read as it comes."""

    def __init__(self) -> None:
        self._seen: set[str] = set()
        self._line = b""

    def read(self, output: bytes) -> None:
        text = self._line + output
        self._line = text.rpartition(b"\n")[2][-LONGEST_LINE:]
        signs = {sign for sign, pattern in SIGNS.items() if pattern.search(text)}
        if "accident" in signs and any(map(CUT_SHORT.match, text.split(b"\n")[:-1])):
            signs.add("cut short")
        self._seen |= signs

    @property
    def may_be_an_accident(self) -> bool:
        return "accident" in self._seen

    @property
    def cut_short(self) -> bool:
        """A step was killed or could not write, even if the command went on."""
        return "cut short" in self._seen

    def disk_full(self, folder: Path) -> bool:
        return "disk full" in self._seen or shutil.disk_usage(folder).free < LOW_DISK_BYTES


def was_killed(status: int) -> bool:
    """From outside, going by a process's status or by a shell's account of it."""
    return (-status if status < 0 else status - SHELL_SIGNAL_BASE) in OUTSIDE_SIGNALS
