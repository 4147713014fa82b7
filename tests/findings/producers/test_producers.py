"""Every labelled log gives its findings, however it reaches us."""

import bz2
import gzip
import io
import itertools
import lzma
import tarfile
import zipfile

import pytest
import zstandard

from tests.findings.cases import CASES, fits, found, scanned


def lines_of(log):
    return log.removeprefix(b"\xef\xbb\xbf").removesuffix(b"\n").split(b"\n")


def prefixed(prefix):
    return lambda log: b"".join(
        prefix.replace("@", str(10 + number % 50)).encode() + line + b"\n"
        for number, line in enumerate(lines_of(log))
    )


def actions_zip(log):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("0_build (gfx90a).txt", log)
        archive.writestr("build (gfx90a)/1_Set up job.txt", "Runner image\n")
        archive.writestr("build (gfx90a)/2_Build.txt", log)
    return packed.getvalue()


def tarred(log):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as archive:
        entry = tarfile.TarInfo("logs/build.log")
        entry.size = len(log)
        archive.addfile(entry, io.BytesIO(log))
    return packed.getvalue()


def coloured(log):
    return log.replace(b"error", b"\x1b[1;31merror\x1b[0m").replace(b"ing:", b"ing\x1b[m\x1b[K:")


BAR = " 12%|█▏  | 48/400 [00:21<02:34,  2.28it/s]"
STARTS_OF_WHOLE_LINES = (
    *(b"20", b"#", b"[", b" ", b"E ", b"Jul", b"\r", b"F0", b"Epoch", b"my ", b"error: some"),
    *(b"ERROR test", b"unknown file", b"src dir/"),
)
TRANSFORMATIONS = {
    "colour": coloured,
    "colour on every line": lambda log: b"\x1b[1m\x1b[0m" * 20 + coloured(log).replace(b"\n", b"\x1b[0m\n"),
    "hyperlinks": lambda log: log.replace(b"[-W", b"[\x1b]8;;https://gcc.gnu.org/x\x07-W"),
    "no-break spaces": lambda log: log.replace(b" ", "\xa0".encode()),
    "crlf": lambda log: log.replace(b"\n", b"\r\n"),
    "cr only": lambda log: log.replace(b"\r\n", b"\n").replace(b"\n", b"\r"),
    "progress": prefixed(f"\r{BAR}\r"),
    "bom": lambda log: b"\xef\xbb\xbf" + log,
    "utf-16": lambda log: log.decode().replace("\n", "\r\n").encode("utf-16"),
    "utf-16 without a bom": lambda log: log.decode("utf-8-sig").encode("utf-16-be"),
    "invalid utf-8": lambda log: b"caf\xe9 \xff\xfe\x80\n" + log + b"\xc3\n",
    "nul padding": lambda log: bytes(5000) + log,
    "gzip": gzip.compress,
    "gzip in two members": lambda log: gzip.compress(log[:100]) + gzip.compress(log[100:]),
    "zstd": zstandard.compress,
    "xz": lambda log: lzma.compress(log, preset=0),
    "bzip2 in a zip": lambda log: actions_zip(bz2.compress(log)),
    "zip": actions_zip,
    "tar": tarred,
    "actions": prefixed("2026-03-09T08:14:@.5073129Z "),
    "gh run view": prefixed("build (gfx90a)\tRun make\t2026-03-09T08:14:@.5073129Z "),
    "buildx": prefixed("#9 37.@ "),
    "buildx recap": prefixed("37.@ "),
    "pip": prefixed("      "),
    "rank": prefixed("[rank3]: "),
    "torchrun": prefixed("[default0]:"),
    "srun": prefixed(" 3: "),
    "mpirun": prefixed("[1,3]<stderr>:"),
    "vllm": prefixed("(Worker pid=4821) INFO 03-09 08:14:@ [core.py:387] "),
    "msbuild": prefixed("1>"),
    "compose": prefixed("trainer-1  | "),
    "stacked": prefixed("2026-03-09T08:14:@.5073129Z #9 37.@ 3: [default0]:[rank0]: "),
    "no last line feed": lambda log: log.rstrip(),
}


def has_unknown_messages(name):
    return any(label["category"] == "other" for label in CASES[name][1])


def essence(findings):
    return [
        (f.category, f.severity, f.message, f.file, f.line, f.flag, f.count, f.stack, f.callee, f.targets)
        for f in findings
    ]


@pytest.mark.parametrize("name", CASES)
def test_gives_the_labelled_findings(name):
    log, labels = CASES[name]
    left = found(log)
    for label in sorted(labels, key=lambda label: sum(fits(label, finding) for finding in left)):
        matching = [finding for finding in left if fits(label, finding)]
        assert matching, (label, essence(left))
        left.remove(matching[0])
    assert essence(left) == []


@pytest.mark.parametrize("transformation", TRANSFORMATIONS)
def test_a_log_as_it_really_comes_reads_as_a_clean_one(transformation):
    for name, (log, _) in CASES.items():
        if transformation == "vllm" and has_unknown_messages(name):
            continue  # the prefix says INFO, and only a known message overrules that
        clean, real = scanned(log), scanned(TRANSFORMATIONS[transformation](log))
        assert (essence(real.findings), real.calls, real.gaps) == (
            essence(clean.findings),
            clean.calls,
            [],
        ), name


@pytest.mark.parametrize("prefix", ["[rank@]: ", "@: ", "#@ 1.204 ", "(Worker pid=@) "])
def test_interleaved_writers_give_each_finding_once(prefix):
    for name, (log, _) in CASES.items():
        streams = [[prefix.replace("@", rank).encode() + line for line in lines_of(log)] for rank in "12"]
        mixed = itertools.chain(*itertools.zip_longest(streams[0], [b"", b"", *streams[1]], fillvalue=b""))
        once, twice = found(log), found(b"\n".join(mixed) + b"\n")
        assert {(f.message, *f.stack) for f in twice} == {(f.message, *f.stack) for f in once}, name
        assert len(twice) == len(once), name


def test_jobs_interleaved_without_prefixes_keep_their_findings():
    def places(findings):
        return sorted((f.category, f.file or "", f.line or 0, f.count) for f in findings)

    logs = [
        log
        for name, (log, _) in CASES.items()
        if name[:2] in ("01", "02", "05", "09", "10", "14", "18", "21", "22")
    ]
    for first, second in itertools.permutations(logs, 2):
        mixed = itertools.chain(*itertools.zip_longest(lines_of(first), lines_of(second), fillvalue=b""))
        assert places(found(b"\n".join(mixed))) == places(found(first) + found(second))


@pytest.mark.parametrize("glue", [BAR, "tests/test_a.py::test_b ", "checking the tiles ... "])
def test_a_message_may_start_in_mid_line(glue):
    for name, (log, _) in CASES.items():
        if has_unknown_messages(name):
            continue  # nothing tells where such a message starts
        clean, lines = found(log), lines_of(log)
        for number in {finding.log_line for finding in clean}:
            if not lines[number - 1].startswith(STARTS_OF_WHOLE_LINES):
                lines[number - 1] = glue.encode() + lines[number - 1]
        glued = found(b"\n".join(lines))
        assert [(f.category, f.file, f.line) for f in glued] == [
            (f.category, f.file, f.line) for f in clean
        ], name
