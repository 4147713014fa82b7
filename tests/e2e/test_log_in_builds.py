"""The log readers behind `triage compare`: the build's output, --run, --audit-nodiscard and triage.toml."""

import pytest

from tests.findings.cases import corpus_log
from tests.support.command import tool, triage_json
from tests.support.repository import COPY_IR, Repository, gaps, ir_kernel

DROPS = "#include <hip/hip_runtime_api.h>\nvoid release(void* p) {\n  hipFree(p);\n}\n"
HIP = ("--env", "HIP_PLATFORM=amd")


@pytest.fixture
def repository(tmp_path):
    return Repository(tmp_path / "project")


def summary(document, *fields):
    return [tuple(finding[field] for field in fields) for finding in document["findings"]]


def test_the_audit_finds_what_hipcc_hides_and_follows_a_rename(repository):
    repository.commit({"k.ll": ir_kernel(), "src/pool.hip": DROPS, "vendor/a.hip": DROPS})
    repository.commit(
        {
            "src/pool.hip": None,
            "src/arena.hip": DROPS + "void wait() { hipDeviceSynchronize(); }\n",
            "triage.toml": '[[ignore]]\npath = "vendor"\n',
        }
    )
    tool("hipcc")
    build = f"{COPY_IR}; for f in */*.hip; do hipcc --offload-arch=gfx90a -std=c++14 -c $f -o $f.o; done"
    arguments = ("compare", "HEAD~1", "HEAD", "--build", build, *HIP, "--audit-nodiscard")
    status, document = repository.triage_json(*arguments)
    assert summary(document, "status", "file", "callee") == [
        ("new", "src/arena.hip", "hipDeviceSynchronize"),
        ("existing", "src/arena.hip", "hipFree"),
    ]
    assert (status, document["ignored"], gaps(document, "findings")) == (1, 1, [])
    assert {group["dropped_type"] for group in document["nodiscard"]} == {"hipError_t"}


def test_a_run_is_read_and_its_report_serves_as_a_baseline(repository, tmp_path):
    warning, fault = corpus_log("18").read_bytes(), corpus_log("16").read_bytes()
    repository.commit({"k.ll": ir_kernel(), "output.txt": warning})
    repository.commit({"output.txt": warning + fault})
    options = ("--build", COPY_IR, "--run", "cat output.txt >&2", "-o", tmp_path / "out")
    status, document = repository.triage_json("compare", "HEAD~1", "HEAD", *options)
    assert (status, summary(document, "status", "category")) == (
        1,
        [("new", "runtime")] * 2 + [("existing", "library")] * 2,
    )
    status, again = triage_json("log", corpus_log("16"), "--baseline", tmp_path / "out/report.json")
    assert (status, [f["status"] for f in again["findings"]]) == (0, ["existing"] * 2 + ["fixed"] * 2)
