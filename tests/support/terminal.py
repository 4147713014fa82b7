"""A real pseudo-terminal, for tests of what only a terminal gets."""

import os
import pty
import re
import termios
import threading
from contextlib import contextmanager, suppress

# "\x1b[1;31m" sets a style, and "\x1b]8;;file:///a\x1b\\" starts a link.
STYLE_OR_LINK = re.compile(r"\x1b\[[\d;]*m|\x1b\]8;[^\x1b]*\x1b\\")


class Terminal:
    """`stream` writes to the terminal. After the `with` block, `text` holds all that was written."""

    def __init__(self, stream):
        self.stream = stream
        self.text = ""

    @property
    def plain(self):
        return STYLE_OR_LINK.sub("", self.text)


@contextmanager
def terminal(columns=120):
    reader, writer = pty.openpty()
    termios.tcsetwinsize(writer, (40, columns))
    received = bytearray()

    def receive():
        with suppress(OSError):  # which is how Linux says that the last writer has closed
            while chunk := os.read(reader, 1 << 16):
                received.extend(chunk)

    thread = threading.Thread(target=receive)
    thread.start()
    with open(writer, "w", encoding="utf-8") as stream:
        opened = Terminal(stream)
        yield opened
    thread.join()
    os.close(reader)
    opened.text = received.decode().replace("\r\n", "\n")
