"""Each short cut gives what the plain way does, on seeded random input."""

import random
import re

from tests.findings.cases import CASES, found, scanned
from triage.findings.input import text, unpack, window
from triage.findings.scanner import scan
from triage.findings.scanner.triggers import Triggers, all_forms

LINES = sorted({line for log, _ in CASES.values() for line in log.split(b"\n") if len(line) < 300})
WARNING = b"a.h:1:2: warning: unused variable 'n' [-Wunused-variable]\n"


def plainly_cleaned(chunk):
    chunk = text._ESCAPE.sub(b"", chunk.replace(b"\0", b""))
    return re.sub(rb"\r\r?\n", b"\n", chunk.replace(b"\xc2\xa0", b" "))


def test_cleaning_does_not_depend_on_what_is_frequent():
    pieces = (
        b"\x1b[0m|\x1b[32m\x1b[1m|\x1b[K|\x1b|\x1b[|\x1b]8;;|\a|\x1b\\|0m|M|\0|\r\n|\r|\n|\xc2|\xa0|\xc2\xa0"
    )
    pieces = [*pieces.split(b"|"), b"x" * 90]
    chance = random.Random(0)
    for _ in range(600):
        weights = [chance.choice([0, 0, 0.02, 1, 30]) for _ in pieces[:-1]]
        chunk = b"".join(chance.choices(pieces, [*weights, 10], k=chance.randrange(400)))
        assert text._cleaned(chunk) == plainly_cleaned(chunk)


def varied_log(chance):
    """Messages and their halves, with the word that would be found anyway spelled in every other way."""
    words = [b"Error", b"ERROR", b"error", b"failure", b"failed", b"FAILED", b"returned", b"WARNING", b"x"]
    word = re.compile(rb"(?i)error|fail\w*|returned|warn\w*")
    triggers = sorted({each.encode() for form in all_forms() for each in form.words})
    lines = []
    for line in LINES:
        varied = word.sub(lambda match: chance.choice([match[0], *words]), line)
        varied = re.sub(rb":", lambda _: chance.choice([b":", b":", b" ", b"(", b"="]), varied)
        lines += line, varied, varied + b" " + chance.choice(triggers), line[chance.randrange(40) :]
    return b"\n".join(lines)


def test_no_message_is_in_a_line_that_the_search_passes_over(monkeypatch):
    log = varied_log(random.Random(0))
    searched = scanned(log)

    def every_line(self, data, start, stop):
        return [match.end() for match in re.finditer(rb"[^\n](?=\n|\Z)", data[start:stop])]

    monkeypatch.setattr(Triggers, "ends", every_line)
    monkeypatch.setattr(scan, "is_harmless_word", lambda data, end: False)
    assert len(searched.findings) > 300
    assert scanned(log) == searched


def test_harmless_words_cost_no_reading(monkeypatch):
    log = (
        "[1/9] Building CXX object lib/ErrorHandling.cpp.o lib/AddressSanitizer.cpp.o\n"
        "cc -DHAS_ERROR_LIMIT -D_CRT_SECURE_NO_WARNINGS -Werror -Wno-error=format -c a.c\n"
        "[       OK ] Plan.ReturnsError (0 ms)\n"
        "hipGetLastError: Returned hipSuccess, rocblas_status_success, CUDNN_STATUS_SUCCESS\n"
    )
    read = []
    monkeypatch.setattr(scan, "_read_line", lambda window, line, collector: read.append(line.text))
    scanned(log.replace(" rocblas_", " hipblas_").encode() + WARNING)
    assert read == [WARNING.decode().strip()]


def test_progress_is_passed_over_as_if_it_were_read(monkeypatch):
    chance = random.Random(0)
    progress = [b"[1/9] Building a.o\r", b"[2/9] 5%|#| 1/2 [00:01] note: x\r", b"[3/9] a\n", b"\r", b"4%\r"]
    rest = [WARNING, b"    1 | int n;\n      |     ^\n", b"b.h:3:4: note: here\n", b"1: a.h:9:1: error: no\n"]
    log = b"".join(
        chance.choice(rest).replace(b"a.h", b"a%d.h" % number)
        + b"".join(chance.choices(progress, [300, 1, 1, 1, 1], k=chance.choice([0, 3, 425, 435, 600])))
        for number in range(150)
    )
    monkeypatch.setattr(unpack, "CHUNK_BYTES", 5000)
    skipping = scanned(log)
    monkeypatch.setattr(window, "_NINJA_PROGRESS", re.compile(b""))
    assert any(finding.source for finding in skipping.findings)
    assert scanned(log) == skipping


def test_a_snippet_is_a_quotation_however_deep_it_is_indented():
    indents = [b" " * width for width in (1, 5, 3900)]
    assert found(b"".join(indent + b"12 | " + WARNING for indent in indents)) == []
    assert [finding.count for finding in found(b"".join(indent + WARNING for indent in indents))] == [3]


def test_lines_are_counted_across_chunks():
    assert [f.log_line for f in found(b"\n" * 700_000 + b"ab\n" * 9 + WARNING)] == [700_010]
