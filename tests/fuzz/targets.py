"""What the fuzzer and the seeded property tests run: any bytes must end in a result or a gap."""

import io
import tarfile
import zipfile
from pathlib import Path

import msgspec
import zstandard

from triage.compare.snapshots import Options, compare
from triage.containers import walk
from triage.containers.blob import Bytes
from triage.containers.member import Member
from triage.findings.scanner.scan import scan
from triage.kernels.reader import Context
from triage.kernels.snapshot import read_members
from triage.model.kernel import Snapshot

TESTS = Path(__file__).parent.parent
CORPUS = TESTS / "kernels/data/corpus"


def _files(*cases):
    return sorted(path for case in cases for path in CORPUS.glob(f"{case}*/old/**/*") if path.is_file())


def _archives():
    (data,) = (path.read_bytes() for path in _files("hsaco-compressed"))
    zipped, tarred = io.BytesIO(), io.BytesIO()
    with zipfile.ZipFile(zipped, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(zipfile.ZipInfo("k.hipfb"), data)
    with tarfile.open(fileobj=tarred, mode="w") as archive:
        entry = tarfile.TarInfo("k" * 200)
        entry.size = len(data)
        archive.addfile(entry, io.BytesIO(data))
    contents = {"toc": {"k#0": {"gfx90a": {"ordinal": 0}}}, "blobs": [{"offset": 16, "size": len(data)}]}
    return [
        zipped.getvalue(),
        tarred.getvalue()[:5120],
        zstandard.compress(data),
        b"!<arch>\n" + b"k.o/".ljust(48) + str(len(data)).encode().ljust(10) + b"`\n" + data,
        b"KPAK\1\0\0\0" + (16 + len(data)).to_bytes(8, "little") + data + msgspec.msgpack.encode(contents),
    ]


def _code_objects():
    members = (Member(path.name, Bytes(path.read_bytes())) for path in _files("hsaco"))
    return [leaf.blob.read() for member in members for leaf in walk.leaves(member)]


def read_kernels(data):
    """Comparing with nothing makes every kernel's text; comparing with itself, every fingerprint."""
    old, new = (read_members([Member("input", Bytes(data))], Context()) for _ in range(2))
    added = compare(Snapshot(), new, Options())
    assert not added.complete
    msgspec.json.encode(added)
    same = compare(old, new, Options())
    assert not same.complete or not (same.kernels or same.outside_kernels)


def read_log(data):
    msgspec.json.encode(scan(io.BytesIO(data), "input"))


def _contents(paths):
    return lambda: [path.read_bytes() for path in paths]


# By name: the function to run, and one that makes its seeds.
TARGETS = {
    "containers": (read_kernels, lambda: _archives() + _contents(_files("hsaco"))()),
    "codeobject": (read_kernels, _code_objects),
    **{
        name: (read_kernels, _contents(_files(name)))
        for name in ("cubin", "llvm", "amdasm", "ptx", "mlir", "hlo", "inductor")
    },
    "logs": (read_log, _contents(sorted((TESTS / "findings").rglob("*.log")))),
}
