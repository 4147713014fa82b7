import bz2
import gzip
import io
import random
import tracemalloc
import zipfile

import msgspec
import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from tests.findings.cases import CASES, corpus_log, found, scanned
from tests.findings.producers.test_producers import TRANSFORMATIONS, essence
from triage.findings.input import unpack
from triage.findings.results import collector
from triage.findings.scanner import scan

WARNING = b"src/a.cpp:1:2: warning: unused variable 'n' [-Wunused-variable]\n"
ALL_LOGS = b"\n".join(log for log, _ in CASES.values())
ALL_LINES = ALL_LOGS.split(b"\n")


def is_gap(document):
    return not document.complete and [gap.hides for gap in document.gaps] == ["findings"]


@pytest.mark.parametrize("packing", ["gzip", "zstd", "xz", "zip", "tar"])
def test_a_truncated_archive_is_a_gap(packing):
    packed = TRANSFORMATIONS[packing](corpus_log("01").read_bytes())
    for size in [*range(6, len(packed), 37), len(packed) - 1]:
        assert not scanned(packed[:size]).complete, size


@pytest.mark.parametrize("packing", ["gzip", "xz", "zip", "tar"])
def test_a_damaged_archive_is_a_gap(packing):
    packed = bytearray(TRANSFORMATIONS[packing](corpus_log("01").read_bytes()))
    packed[200] ^= 0x55
    assert not scanned(bytes(packed)).complete


def test_what_came_before_the_damage_is_kept():
    document = scanned(gzip.compress(WARNING + random.Random(0).randbytes(5000).hex().encode())[:-999])
    assert is_gap(document) and "truncated" in document.gaps[0].message
    assert [finding.line for finding in document.findings] == [1]


@pytest.mark.parametrize("data", [b"\x7fELF" + WARNING, random.Random(0).randbytes(3000), bytes(3000)])
def test_a_binary_file_is_no_clean_log(data):
    assert is_gap(scanned(data))
    assert is_gap(scanned(gzip.compress(data)))


def test_an_archive_needs_a_log_but_may_hold_other_files():
    def zipped(**files):
        with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
            for name, data in files.items():
                archive.writestr(name, data)
        return scanned(packed.getvalue())

    assert is_gap(zipped())
    assert is_gap(zipped(picture=b"\x89PNG"))
    assert is_gap(zipped(setup=b"fine", logs=b"7z\xbc\xaf\x27\x1c"))
    assert is_gap(zipped(setup=b"fine", **{"build.log.br": random.Random(0).randbytes(3000)}))
    assert is_gap(zipped(setup=b"fine", build=bz2.compress(WARNING)[:-9]))
    document = zipped(picture=b"\x89PNG", build=gzip.compress(WARNING))
    assert (document.complete, document.logs) == (True, ["test.log!build"])
    assert (document.findings[0].log, document.gaps[0].hides) == ("test.log!build", "detail")


def test_limits_are_gaps(monkeypatch):
    nested = WARNING
    for _ in range(unpack.MAX_NESTING + 1):
        nested = gzip.compress(nested)
    assert "deep" in scanned(nested).gaps[0].message
    monkeypatch.setattr(unpack, "FREE_BYTES", 1 << 20)
    assert "expands" in scanned(zstandard.compress(b"\n" * (8 << 20))).gaps[0].message
    monkeypatch.setattr(collector, "MAX_FINDINGS", 2)
    assert is_gap(scanned(corpus_log("01").read_bytes()))


@pytest.mark.parametrize("encoding", ["crlf", "utf-16", "colour"])
def test_where_a_chunk_ends_changes_nothing(monkeypatch, encoding):
    log = TRANSFORMATIONS[encoding](ALL_LOGS)
    whole = scanned(log)
    monkeypatch.setattr(unpack, "CHUNK_BYTES", 331)
    monkeypatch.setattr(scan, "STEP_BYTES", 300)
    assert scanned(log) == whole


class Repeated(io.RawIOBase):
    def __init__(self, piece, times, end=b""):
        self.pieces = iter([*[piece] * times, end])

    def read(self, size):
        return next(self.pieces, b"")


@pytest.mark.parametrize(
    "piece", [b"x" * 2**20, WARNING + b"[1/9] Building a.o\n" * 50_000], ids=["line", "lines"]
)
def test_memory_does_not_follow_the_size_of_the_log(piece):
    tracemalloc.start()
    findings = scan.scan(Repeated(piece, 100, b" " + WARNING), "big").findings
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert [finding.flag for finding in findings] == ["-Wunused-variable"]
    assert peak < 20e6


def test_a_very_long_diagnostic_keeps_its_flag():
    (finding,) = found(b"a.cpp:1:2: warning: '" + b"T<" * 50_000 + b"' is deprecated [-Wdeprecated]\n")
    assert finding.flag == "-Wdeprecated"
    assert finding.message.endswith("is deprecated") and len(finding.message) <= 2000


def test_a_last_line_cut_short_still_counts():
    assert essence(found(WARNING * 2 + WARNING[:30])) == essence(found(WARNING * 3))
    assert essence(found(WARNING + WARNING[:-8])) == essence(found(WARNING * 2))
    assert found(WARNING[:30])[0].line == 1
    (crash,) = found(corpus_log("13").read_bytes().partition(b"\nTrace")[2][:150].join([b"Trace", b""]))
    assert "cut short" in crash.message


def test_nothing_in_a_finding_can_drive_a_terminal():
    nasty = "\x1b]0;title\x07\x1b[2J\x1bP+q\x1b\\\x9b31m\x08\u202e\x1b"
    (finding,) = found(f"a{nasty}.cpp:1:2: warning: x{nasty}y\n    1 | {nasty}z\n      | ^\n")
    assert all(
        text.replace("\n", "").isprintable() for text in (finding.file, finding.message, finding.excerpt)
    )


@st.composite
def mangled_logs(draw):
    start = draw(st.integers(0, len(ALL_LINES)))
    lines = ALL_LINES[start : start + 30] + draw(st.lists(st.sampled_from(ALL_LINES), max_size=10))
    log = b"\n".join(lines)
    for at, length, filler in draw(
        st.lists(st.tuples(st.integers(0, len(log)), st.integers(0, 40), st.binary()))
    ):
        log = log[:at] + filler + log[at + length :]
    return log


@given(mangled_logs() | st.binary())
def test_any_input_gives_a_document_that_can_be_saved(log):
    document = scanned(log)
    assert msgspec.json.decode(msgspec.json.encode(document), type=type(document)) == document
    assert len({finding.fingerprint for finding in document.findings}) == len(document.findings)


def test_every_line_may_be_cut_anywhere():
    cuts = [line[:size] for line in set(ALL_LINES) for size in range(len(line) % 7, min(len(line), 300), 7)]
    assert all(finding.message for finding in found(b"\n".join(sorted(cuts))))


def test_messages_are_found_after_a_long_line_full_of_triggers():
    log = "error: " * 200_000 + "\n" + "a.cpp:3:1: warning: unused variable 'spare'\n" * 3
    assert [(f.file, f.count, f.log_line) for f in found(log) if f.file] == [("a.cpp", 3, 2)]
