import gzip
import json
import os
import random
import re
import resource
import shlex
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.attach.planted import BEGIN, END, GITHUB, HOME, HOST, KEY_BODY, LINE, PASSWORD, USER, VALUES
from tests.report.documents import HOSTILE, comparison, finding, regressed, rendered, with_text
from tests.report.markup import live_markdown
from tests.support.command import run, tool, triage, triage_json
from tests.support.repository import COPY_IR, Repository, ir_kernel
from triage.model.bisection import Bisection

HEADINGS = ["Problem Description", "Operating System", "CPU", "GPU", "ROCm Version", "Steps to Reproduce"]
WARNING = "src/a.hip:3:5: warning: unused variable 'x' [-Wunused-variable]\n"
CRASHER = """
#include <dlfcn.h>
#include <stdio.h>
int store(int* pointer, const char* note) {
  const char* password = "only-in-memory";
  const char* copy = password;
  return *pointer = *copy;
}
int main(int, char** argv) {
  dlopen("libamdhip64.so", RTLD_LAZY);
  fputs("x", fopen("runs", "a"));
  puts("about to fail");
  fflush(nullptr);
  return store(nullptr, argv[1]);
}
"""
KERNELS = """
#define DEVICE __attribute__((device))
DEVICE const char* volatile where;
DEVICE const float table[4] = {1, 2, 3, FACTOR};
DEVICE __attribute__((noinline)) float scaled(float x, int i) { return x * table[i & 3]; }
__attribute__((global)) void apply(float* p, int i) { where = "/home/someone/k.hip"; p[i] = scaled(p[i], i); }
__attribute__((global)) void bystander(float* p) { *p = 1; }
"""


@pytest.fixture(scope="module")
def tools(tmp_path_factory):
    """Only the tools that these tests need, since asking every compiler for its version is slow."""
    folder = tmp_path_factory.mktemp("tools")
    for name in ("gdb", "lldb-19", "llc-19"):
        (folder / name).symlink_to(tool(name))
    return folder


@pytest.fixture
def attach(tmp_path, tools):
    def attach(*args, env=None, status=0, **options):
        variables = {
            "TRIAGE_TOOL_PATH": str(tools),
            "USER": USER,
            "HOSTNAME": HOST,
            "HOME": HOME,
            **(env or {}),
        }
        done = triage("attach", "-o", "bug.zip", *args, cwd=tmp_path, env=variables, **options)
        assert done.returncode == status, done.stderr
        if status:
            return done, None
        with zipfile.ZipFile(tmp_path / "bug.zip") as archive:
            members = {
                name: archive.read(name).decode("utf-8", "surrogateescape") for name in archive.namelist()
            }
        assert members["issue.md"] == (tmp_path / "bug.md").read_bytes().decode()
        return done, members

    return attach


@pytest.fixture(scope="module")
def crasher(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a crash")
    (folder / "crash.cpp").write_text(CRASHER)
    run(tool("g++"), "-g", "crash.cpp", "-o", "crash", "-ldl", cwd=folder)
    run(
        tool("gdb"),
        "-batch",
        "-nx",
        "-ex",
        "run",
        "-ex",
        "gcore core",
        "--args",
        "./crash",
        GITHUB,
        cwd=folder,
    )
    return folder / "crash"


def test_a_report_and_a_log_become_an_issue(attach, tmp_path):
    compared = comparison([regressed()], 9, findings=[finding(status="new")])
    bisection = Bisection(
        culprit="b" * 40, subject="Tidy", comparison=compared, command=["triage", "bisect", "a b"]
    )
    (tmp_path / "report.json").write_text(rendered(bisection, "json"))
    (tmp_path / "build.log.gz").write_bytes(gzip.compress(WARNING.encode("utf-16")))
    done, members = attach("report.json", "--log", "build.log.gz", env={"TRIAGE_TOOL_PATH": "/usr/bin"})
    issue = members["issue.md"]
    assert "stencil(float\\*) regressed on gfx90a: occupancy 8" in issue.partition("\n")[0]
    assert [line[4:] for line in issue.splitlines() if line[4:] in HEADINGS] == HEADINGS
    for expected in [
        "Culprit: bbbbbbbbbbbb Tidy",
        "triage bisect 'a b'",
        "unused variable",
        "HIP version",
        os.uname().release,
    ]:
        assert expected in issue
    assert members["logs/build.log"] == WARNING
    assert all(name in done.stdout for name in members)
    assert triage_json("report", tmp_path / "bug.zip")[1]["culprit"] == "b" * 40


def test_secrets_are_in_no_member_and_no_name(attach, tmp_path):
    (tmp_path / "report.json").write_text(rendered(with_text(LINE)[4], "json"))
    text = f"{HOME}/a.c:1:1: error: {LINE}\n{BEGIN}\n{KEY_BODY}\n{END}\nbare-value also-this\n"
    (tmp_path / f"{HOST}.log").write_text(text)
    (tmp_path / f"in_{USER}_{GITHUB}.txt").write_text(text, encoding="utf-16")
    (tmp_path / "dumps").mkdir()
    (tmp_path / "dumps" / f"{USER}.mlir").write_text(text)
    inputs = ["--log", f"{HOST}.log", "--file", f"in_{USER}_{GITHUB}.txt", "--file", "dumps", "--title", LINE]
    variables = {"HIP_PATH": HOME, "HIP_TOKEN": "bare-value", "UNLISTED": "not-on-the-list", "HSA_XNACK": "1"}
    command = ["sh", "-c", 'echo "$0" "$2"; exit 3', LINE, "--password", PASSWORD]
    done, members = attach("report.json", *inputs, "--secret", "also-this", "--", *command, env=variables)
    everything = json.dumps(members) + done.stdout + done.stderr
    assert [
        each
        for each in [*VALUES, KEY_BODY, "bare-value", "also-this", "not-on-the-list"]
        if each in everything
    ] == []
    assert "HSA_XNACK=1" in members["environment.txt"]
    assert len([name for name in members if name.startswith(("logs/", "files/"))]) == 4
    assert "private key (3)" in done.stdout


@pytest.mark.parametrize("sides", [["HEAD~1", "main"], ["HEAD~1...main"]])
def test_the_command_is_repeated_with_commits_for_branches(attach, tmp_path, sides):
    repository = Repository(tmp_path / "repository")
    old, new = (repository.commit({"k.ll": ir_kernel(value=value)}) for value in (1, 2))
    options = ["--kernel", "k", "--new-env", "FAST=1", "--build", COPY_IR]
    repository.triage("compare", *options, *sides, "-o", tmp_path / "out")
    _, members = attach("out")
    assert shlex.join(["triage", "compare", old[:12], new[:12], *options]) + "\n" in members["issue.md"]


def test_the_title_names_the_worst_regression(attach, tmp_path):
    (tmp_path / "report.json").write_text(rendered(comparison([regressed()]), "json"))
    done, _ = attach("report.json")
    assert "Title: stencil(float*) regressed on gfx90a: occupancy 8 -> 4" in done.stdout


def test_redaction_can_be_turned_off(attach):
    done, members = attach("--log", "-", "--no-redact", input=LINE)
    assert members["logs/stdin.log"] == LINE
    assert "Nothing was redacted" in done.stdout


def test_hostile_text_stays_text(attach, tmp_path):
    (tmp_path / "report.json").write_text(rendered(with_text(HOSTILE)[4], "json"))
    name = "$(a) `b` @octocat\x1b[2J.log"
    (tmp_path / name).write_text(f"a.c:1:1: error: {HOSTILE}\n")
    done, members = attach("report.json", "--log", name, "--", "echo", HOSTILE, env={"HIP_X": HOSTILE})
    assert live_markdown(members["issue.md"]) == []
    assert "\x1b" not in done.stdout + done.stderr + members["issue.md"]
    assert "logs/a_b_octocat_2J.log" in members


def test_binaries_go_in_only_when_named(attach, tmp_path, crasher):
    (tmp_path / "dumps").mkdir()
    for path in ("kernel.bin", "dumps/other.bin"):
        (tmp_path / path).write_bytes(b"\x7fELF\0\1\2password: %s\0" + HOME.encode())
    (tmp_path / "dumps/link").symlink_to(crasher.with_suffix(".cpp"))
    (tmp_path / "dumps/plain.txt").write_bytes(b"caf\xe9\r\n")
    files = ["--file", "kernel.bin", "--file", "dumps", "--file", crasher.with_name("core")]
    done, members = attach(*files, "--log", "dumps/other.bin")
    assert [name for name in members if "/" in name] == ["files/kernel.bin", "files/dumps/plain.txt"]
    assert members["files/dumps/plain.txt"] == "caf\udce9\r\n"
    assert "files/kernel.bin is binary, so it is not redacted" in done.stderr
    assert done.stderr.count("was left out") == 4


def test_a_binary_or_an_archive_that_holds_a_secret_stays_out(attach, tmp_path):
    (tmp_path / "shape.bin").write_bytes(b"\x7fELF\0\1\2" + GITHUB.encode())
    (tmp_path / "known.bin").write_bytes(b"\x7fELF\0\1\2" + PASSWORD.encode())
    (tmp_path / "env.gz").write_bytes(gzip.compress(b"DB_PASSWORD=letmein\n"))
    (tmp_path / "clean.gz").write_bytes(gzip.compress(b"HIP_VISIBLE_DEVICES=0\n"))
    files = [f"--file={name}" for name in ("shape.bin", "known.bin", "env.gz", "clean.gz")]
    done, members = attach(*files, env={"A_PASSWORD": PASSWORD})
    assert [name for name in members if "/" in name] == ["files/clean.gz"]
    assert done.stderr.count("holds a secret") == 3
    assert sum("/" in name for name in attach(*files, "--no-redact")[1]) == 4


def test_a_secret_that_a_log_sets_goes_from_the_lines_that_do_not_name_it(attach, tmp_path):
    (tmp_path / "a.log").write_text(f"a.c:1:1: error: {PASSWORD} was refused\n")
    (tmp_path / "b.log").write_text(f"+ export DB_PASS='{PASSWORD}'\n")
    members = attach("--log", "a.log", "--log", "b.log")[1]
    assert "[redacted] was refused" in members["report.json"]
    assert [name for name, text in members.items() if PASSWORD[:8] in text] == []


@pytest.mark.parametrize(("options", "shown"), [([], "..."), (["--locals"], '"private"')])
def test_a_snapshot_file_keeps_its_locals_only_on_request(attach, tmp_path, options, shown):
    frame = {"function": "main", "locals": {"line": '"private"'}}
    snapshot = {"schema": 1, "kind": "snapshot", "stacks": [{"frames": [frame]}]}
    (tmp_path / "stop.json").write_text(json.dumps(snapshot, indent=1))
    attached = json.loads(attach("--file", "stop.json", *options)[1]["files/stop.json"])
    assert attached["stacks"][0]["frames"] == [{"function": "main", "locals": {"line": shown}}]


def test_text_given_with_secret_goes_from_names_and_diffs_too(attach, tmp_path):
    (tmp_path / "report.json").write_text(rendered(with_text("bluebird")[0], "json"))
    members = attach("report.json", "--secret", "bluebird")[1]
    assert [name for name, text in members.items() if "bluebird" in text] == []


def test_too_much_is_cut_to_fit(attach, tmp_path):
    generator = random.Random(1)
    (tmp_path / "fits.bin").write_bytes(generator.randbytes(21_000_000))
    (tmp_path / "too-much.bin").write_bytes(generator.randbytes(5_000_000))
    noise = generator.randbytes(2_000_000).hex("\n", 40)
    (tmp_path / "big.log").write_text(f"first\n{noise}\nbefore\n{WARNING}after\n{noise}\nlast\n")
    done, members = attach("--file", "fits.bin", "--file", "too-much.bin", "--log", "big.log")
    log = members["logs/big.log"]
    assert (tmp_path / "bug.zip").stat().st_size < 25_000_000
    assert log.startswith("first\n") and log.endswith("\nlast\n") and f"before\n{WARNING}after\n" in log
    assert "were cut" in log and "lines left out" in done.stdout
    assert "files/fits.bin" in members and "too-much.bin was left out" in done.stderr


@pytest.mark.parametrize("debugger", ["gdb", "lldb"])
def test_a_core_gives_its_stack_and_stays_out(attach, tmp_path, crasher, debugger):
    _, members = attach(
        "--core", crasher.with_name("core"), "--exe", crasher, "--debugger", debugger, "--locals"
    )
    assert "SIGSEGV in store" in members["issue.md"].partition("\n")[0]
    assert "libamdhip64.so" in members["issue.md"]
    assert "pointer" in json.loads(members["snapshot.json"])["stacks"][0]["frames"][0]["locals"]
    assert not [
        text for text in members.values() if "\x7fELF" in text or GITHUB[:20] in text or "only-in" in text
    ]
    assert "main" in triage("report", tmp_path / "bug.zip").stdout


@pytest.mark.parametrize("debugger", ["gdb", "lldb"])
def test_a_core_gives_no_value_from_memory_unless_asked(attach, crasher, debugger):
    core = ("--core", crasher.with_name("core"), "--exe", crasher, "--debugger", debugger)
    _, members = attach(*core, "--no-redact")
    assert "SIGSEGV in store" in members["issue.md"]
    assert not [text for text in members.values() if GITHUB[:20] in text or "only-in" in text]


@pytest.mark.parametrize("debugger", ["gdb", "lldb"])
@pytest.mark.parametrize("wrapper", [[], ["sh", "-c", '/bin/true; "$0"; exit $?']], ids=["alone", "script"])
def test_a_crashing_command_runs_once_and_gives_its_stack(attach, tmp_path, crasher, debugger, wrapper):
    _, members = attach("--debugger", debugger, "--no-redact", "--", *wrapper, crasher)
    assert (tmp_path / "runs").read_text() == "x"
    assert members["logs/command.log"].startswith("about to fail\n")
    assert "exit status 139" in members["issue.md"]
    assert "SIGSEGV in store" in members["issue.md"]
    snapshot = json.loads(members["snapshot.json"])
    assert "main" in snapshot["stacks"][0]["frames"][1]["function"]
    assert any("libamdhip64" in library for library in snapshot["libraries"])
    assert not [text for text in members.values() if "only-in" in text]


@pytest.mark.parametrize(
    ("options", "runs", "has_locals"),
    [
        (["--rerun", "--debugger", "gdb"], "xx", False),
        (["--rerun", "--debugger", "lldb"], "xx", False),
        (["--no-rerun", "--no-locals"], "x", False),
        (["--locals"], "x", True),
    ],
)
def test_a_second_run_and_locals_come_on_request(attach, tmp_path, crasher, options, runs, has_locals):
    done, members = attach(*options, "--", crasher, "my note")
    assert (tmp_path / "runs").read_text() == runs
    assert "warning" not in done.stderr
    assert ("my note" in members["snapshot.json"]) == has_locals


def test_without_a_debugger_the_rest_is_still_collected(attach, tmp_path, crasher):
    done, members = attach("--", crasher, env={"TRIAGE_TOOL_PATH": str(tmp_path)})
    assert "no stack: found no rocgdb or gdb or lldb" in done.stderr
    assert (tmp_path / "runs").read_text() == "x"
    assert "libamdhip64.so" in members["issue.md"]
    assert "rocminfo is not installed" in members["environment.txt"]


def test_a_failing_command_runs_once(attach, tmp_path):
    _, members = attach("--", sys.executable, "-c", "open('runs', 'a').write('x'); raise KeyError('shape')")
    assert (tmp_path / "runs").read_text() == "x"
    assert "ended with exit status 1" in members["issue.md"]
    assert "KeyError" in members["issue.md"].partition("\n")[0]
    assert "msgspec==" in members["environment.txt"]


RANKS = """
import os, sys, threading, time
def load_batch(): time.sleep(600)
def all_reduce(): threading.Event().wait()
password = "only-in-memory"
os.write(1, b"%d " % os.getpid())
load_batch() if os.environ["RANK"] == "1" else all_reduce()
"""
LAUNCHER = "for r in 0 1 2; do RANK=$r setsid /usr/bin/python3 -IS ranks.py --token=only-in-argv & done; wait"


def check_ranks(members):
    assert re.fullmatch(
        r"Hang: rank 1 \(pid \d+\) is in load_batch \(ranks.py:3\),"
        r" while 2 others are in all_reduce \(ranks.py:4\)",
        json.loads(members["report.json"])["findings"][0]["message"],
    )
    headings = re.findall(
        r"^== (.*?) (?:is|are) in", re.sub(r" \(pid \d+\)", "", members["stacks.txt"]), re.M
    )
    assert headings == ["rank 1", "rank 0, rank 2", "dash"]
    assert re.search(r"load_batch at .*ranks.py:3 \[Python\](.*\n)+.*all_reduce at", members["issue.md"])
    assert "load_batch" in members["snapshot.json"]
    assert not [text for text in members.values() if "only-in" in text]


def is_running(pid):
    state = Path("/proc", pid, "stat")
    return state.exists() and state.read_text().rpartition(")")[2].split()[0] in "RS"


@pytest.mark.parametrize("debugger", ["gdb", "lldb"])
def test_a_hanging_command_gives_its_ranks_stacks_and_is_stopped(attach, tmp_path, debugger):
    (tmp_path / "ranks.py").write_text(RANKS)
    (tmp_path / "launch.sh").write_text(LAUNCHER)
    done, members = attach("--debugger", debugger, "--no-redact", "--timeout", "3", "--", "sh", "launch.sh")
    assert "ran out of time" in members["issue.md"] and "warning" not in done.stderr
    check_ranks(members)
    assert [is_running(pid) for pid in members["logs/command.log"].split()] == [False] * 3


@pytest.mark.parametrize("debugger", ["gdb", "lldb"])
def test_a_running_process_gives_its_ranks_stacks_and_goes_on(attach, tmp_path, debugger):
    (tmp_path / "ranks.py").write_text(RANKS)
    with subprocess.Popen(["sh", "-c", LAUNCHER], cwd=tmp_path, stdout=subprocess.PIPE) as launcher:
        printed = b""
        while printed.count(b" ") < 3:
            printed += launcher.stdout.read1()
        try:
            _, members = attach("--debugger", debugger, "--no-redact", "--pid", launcher.pid)
            assert all(map(is_running, printed.decode().split()))
        finally:
            for pid in printed.split():
                os.kill(int(pid), signal.SIGKILL)
    check_ranks(members)


def test_without_a_debugger_py_spy_takes_the_stacks_of_a_hang(attach, tmp_path):
    (tmp_path / "py-spy").symlink_to(tool("py-spy"))
    (tmp_path / "ranks.py").write_text(RANKS)
    done, members = attach(
        "--timeout", "2", "--", "sh", "-c", LAUNCHER, env={"TRIAGE_TOOL_PATH": str(tmp_path)}
    )
    assert re.search(r"Title: Hang: rank 1 .* load_batch .*, while 2 others are in all_reduce", done.stdout)
    assert "no native frames" in done.stderr and "load_batch at " in members["stacks.txt"]


def test_the_reproducer_compiles_on_both_sides(attach, tmp_path):
    (tmp_path / "k.hip").write_text(KERNELS)
    flags = [
        "--offload-arch=gfx90a",
        "--cuda-device-only",
        "-nogpulib",
        "-nogpuinc",
        "-O2",
        "-S",
        "-emit-llvm",
    ]
    for side, factor in (("old", 4), ("new", 5)):
        run(tool("clang++-19"), *flags, f"-DFACTOR={factor}", "k.hip", "-o", f"{side}.ll", cwd=tmp_path)
    triage("diff", "old.ll", "new.ll", "-o", "out", cwd=tmp_path)
    _, members = attach("out")
    folder = "reproducers/1-apply"
    assert f"sh {folder}/compile.sh" in members["issue.md"] and "no numbers to check" in members["issue.md"]
    assert "someone" not in json.dumps(members) and "bystander" not in members[f"{folder}/new.ll"]
    zipfile.ZipFile(tmp_path / "bug.zip").extractall(tmp_path / "unpacked")
    run("sh", tmp_path / "unpacked" / folder / "compile.sh", env={**os.environ, "LLC": tool("llc-19")})
    old, new = ((tmp_path / "unpacked" / folder / f"{side}.s").read_text() for side in ("old", "new"))
    assert "scaled" in new and old != new


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--log", "gone.log"], "cannot read gone.log: no such file"),
        (["notes.md"], "notes.md is not a whole triage report"),
        (["--core", "notes.md"], "--core and --exe go together"),
        (["--core", "notes.md", "--exe", "notes.md"], "notes.md is not a core file"),
        (["--pid", "99999999"], "no process has the id 99999999"),
        (["--pid", "99999999", "--", "true"], "--pid goes with neither a command nor --core"),
        (["--", "./gone"], "cannot run ./gone"),
        (["-o", "notes.zip"], "notes.md would be overwritten"),
        (["-o", "notes.md/a.zip", "--", "touch", "ran"], "cannot write notes.md/a.zip"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(attach, tmp_path, arguments, message):
    (tmp_path / "notes.md").write_text("mine")
    done, _ = attach(*arguments, status=2)
    assert message in done.stderr
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("notes.md", "mine")]


def test_a_full_disk_keeps_the_earlier_attachment(attach, tmp_path):
    (tmp_path / "a.bin").write_bytes(random.Random(1).randbytes(400_000))
    attach()
    earlier = (tmp_path / "bug.zip").read_bytes()

    def fill_up():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    done, _ = attach("--file", "a.bin", status=2, preexec_fn=fill_up)
    assert "cannot write bug.zip" in done.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.bin", "bug.md", "bug.zip"]
    assert (tmp_path / "bug.zip").read_bytes() == earlier
