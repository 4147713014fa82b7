"""Tells failures that the machine caused, such as a kill or a full disk, from those that a commit caused."""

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
TRANSIENT_ERROR = re.compile(
    rb"Killed|Terminated|Hangup|died (?:due to|with) signal (?:1|2|9|15|25)\b|File size limit exceeded"
    rb"|[Oo]ut of memory|Cannot allocate|bad_alloc|File too large|Input/output error"
    rb"|temporarily unavailable|Could not resolve|[Tt]imed out|Connection (?:refused|reset)"
    rb"|Failed to (?:clone|download)"
)
LONGEST_LINE = 2000


class OutputWatcher:
    """Watches a command's output, as it comes, for signs that the machine made it fail."""

    def __init__(self) -> None:
        self.saw_transient_error = False  # the output mentions a kill, or a lack of memory or network
        self.cut_short = False  # a step was killed or could not write, even if the command went on
        self._saw_disk_full = False
        self._line = b""

    def read(self, output: bytes) -> None:
        """Take the next piece of output."""
        text = self._line + output
        self._line = text.rpartition(b"\n")[2][-LONGEST_LINE:]
        self._saw_disk_full |= bool(DISK_FULL.search(text))
        if TRANSIENT_ERROR.search(text):
            self.saw_transient_error = True
            self.cut_short |= any(map(CUT_SHORT.match, text.split(b"\n")[:-1]))

    def disk_full(self, folder: Path) -> bool:
        """Return whether the output mentions a full disk, or this folder's disk is full now."""
        return self._saw_disk_full or shutil.disk_usage(folder).free < LOW_DISK_BYTES


def was_killed(status: int) -> bool:
    """Return whether an exit status, of a process or as a shell gives it, shows a signal from outside."""
    return (-status if status < 0 else status - SHELL_SIGNAL_BASE) in OUTSIDE_SIGNALS
