"""Histories to bisect, and a count of what was built."""

import signal
import subprocess
import sys
import time

from tests.support.gpu_code import PRELUDE
from tests.support.repository import QUICK_COMPILE, Repository

COMPILE = f'for f in $(find . -name "*.hip"); do {QUICK_COMPILE} -Wall $f -o $f.o || exit 1; done'
BROKEN = "#error this commit does not build\n"
LDS = "__shared__ volatile int row[64]; row[TID] = *p; *p = row[p[1]];"
PATIENCE = 300


def kernel(name="k", body="*p = 1;", parameters="int* p"):
    return f"{PRELUDE}__global__ void {name}({parameters}) {{ {body} }}\n"


class Project(Repository):
    """Its build notes each commit in a file, and `commits` starts with GOOD."""

    def __init__(self, folder, files=None, build=COMPILE, config=""):
        super().__init__(folder / "project")
        self.log = folder / "built"
        self.log.touch()
        (self.path / ".git/info").mkdir(exist_ok=True)
        (self.path / ".git/info/exclude").write_text("triage.toml\n")
        command = f"git rev-parse HEAD >> {self.log}; {build}"
        self.write({"triage.toml": f"build = '''{command}'''\nccache = false\n{config}"})
        self.commits = []
        self.grow(files or {"k.hip": kernel()})

    def grow(self, *edits):
        """A commit for each; None changes no source. Returns the last."""
        for edit in edits:
            number = len(self.commits)
            self.commits.append(self.commit(edit or {f"notes/{number}": "x"}, f"Commit {number}"))
        return self.commits[-1]

    def merge(self, branch):
        self.git("merge", "--quiet", "--no-ff", "--no-edit", branch)
        return self.git("rev-parse", "HEAD")

    def built(self):
        return self.log.read_text().split()

    def bisect(self, *options, **more):
        return self.triage_json("bisect", self.commits[0], "HEAD", "--no-ir", *options, **more)

    def culprit(self, *options, **more):
        status, document = self.bisect(*options, **more)
        assert status == 0, document
        return document["culprit"]

    def start(self, *options):
        command = [sys.executable, "-m", "triage", "bisect", self.commits[0], "HEAD", "--no-ir", *options]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(command, cwd=self.path, preexec_fn=_hear_ctrl_c, **pipes)


def _hear_ctrl_c():
    """A shell's background job ignores it, and so would its children."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def wait_for(condition):
    give_up = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < give_up
        time.sleep(0.02)


def step(document, commit):
    return next(step for step in document["steps"] if step["commit"] == commit)


def obstacle(result):
    status, document = result
    assert (status, document["culprit"], document["complete"]) == (2, None, False)
    return document["gaps"][0]["message"]
