import json
import random
import zipfile
from io import BytesIO

from hypothesis import given
from hypothesis import strategies as st

from tests.attach.planted import GITHUB
from tests.report.documents import comparison, row
from triage.attach.packing import reports
from triage.attach.packing.archive import KEPT_FOR_ISSUE, Archive
from triage.attach.packing.excerpts import LONGEST_LINE, excerpt
from triage.redaction.redactor import NoRedactor

LINES = [b"line %d" % number for number in range(1, 5001)]
LOG = b"\n".join(LINES) + b"\n"


def chunks(data, size):
    return (data[start : start + size] for start in range(0, len(data), size))


def test_a_log_that_fits_is_whole():
    assert excerpt(chunks(LOG, 999), [], len(LOG)) == (LOG, 0, 0)


@given(st.lists(st.integers(1, 5000), max_size=30), st.integers(100, 9000))
def test_a_cut_log_keeps_its_ends_and_findings_and_counts_the_rest(findings, chunk_size):
    cut = excerpt(chunks(LOG, chunk_size), findings, 10_000)
    kept = [line for line in cut.text.splitlines() if not line.startswith(b"[...")]
    assert {LINES[number - 1] for number in [1, *findings, 5000]} <= set(kept)
    assert len(kept) + cut.lines_cut == 5000
    assert len(cut.text) <= 10_000


def test_a_huge_line_is_shortened_but_never_inside_a_word():
    line = b"." * (LONGEST_LINE // 2 - 12) + b" " + GITHUB.encode() + b" x" * 2_000_000
    cut = excerpt(chunks(line + b"\nlast", 1 << 20), [], 100_000)
    assert GITHUB[:6].encode() not in cut.text
    assert cut.text.endswith(b"was cut ...]\nlast\n") and cut.lines_shortened == 1


def test_a_report_that_is_too_large_keeps_its_worst_rows_and_says_so():
    generator = random.Random(1)
    document = comparison([row(f"k{n}_{generator.randbytes(200).hex()}") for n in range(500)])
    archive = Archive(NoRedactor(), KEPT_FOR_ISSUE + 150_000)
    reports.add_report(archive, "report", document)
    saved = json.loads(zipfile.ZipFile(BytesIO(archive.finish(b""))).read("report.json"))
    assert saved["summary"]["changed"] == 500 > len(saved["kernels"])
    assert saved["kernels"][0]["name"].startswith("k0_")
    assert "cut to fit" in saved["gaps"][0]["message"]
