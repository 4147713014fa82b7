"""Finds what a build that exited with 0 got wrong or kept quiet about."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from triage_bisect.accidents import CUT_SHORT
from triage_bisect.arguments import SOURCE_SUFFIXES
from triage_bisect.git import Repository, printable
from triage_bisect.harvest import Inspect
from triage_bisect.launcher import Call, Record
from triage_bisect.manifest import ARTIFACTS, BUILD_LOG, RUN_LOG, Manifest
from triage_bisect.stamps import is_under
from triage_bisect.workspace import Workspace

# 1 error generated when compiling for gfx90a.
# llc-19: error: llc-19: k.ll:4:3: error: expected instruction opcode
# make[1]: *** [Makefile:3: k.o] Error 1
# ./build.sh: line 4: nvcc: command not found
FAILED_STEP = re.compile(
    rb"\d+ errors? (?:generated when compiling for|detected in the compilation of) "
    rb"|LLVM ERROR: |(?:ptxas|nvcc) fatal |\S{1,200}\.(?:ll|mlir|cl|s|S):\d+:\d+: error: "
    rb"|(?:\S{0,200}/)?(?:llc|opt|llvm-(?:mc|as|link)|ld\.lld)(?:-\d+)?: (?:\S{1,200} )?error: "
    rb"|g?make(?:\[\d+\])?: \*\*\* |ninja: build stopped: "
    rb"|\S{1,200}: (?:line )?\d+: \S{0,200}(?:hipcc|nvcc|clang(?:\+\+)?|llc|iree-compile)[-\d]*: "
    rb"(?:command )?not found"
)
# k.hip:3:5: warning: unused variable 'u'
DIAGNOSTIC = re.compile(rb"(?:warning|error): ")
# \x1b[0;1;35m
COLOUR = re.compile(rb"\x1b\[[0-9;]{0,20}[mK]")
COMPILED = (*SOURCE_SUFFIXES, ".ll", ".mlir", ".ptx", ".s", ".S", ".cl", ".bc")
HIDDEN_OUTPUT = b"\ntriage: the build kept this output of its compilers from the log\n"


class Oversights:
    """The generators yield blind spots."""

    def __init__(
        self,
        records: list[Record],
        calls: list[Call],
        read: set[str],
        workspace: Workspace,
        fresh: Iterable[str],
        staged: Path,
    ) -> None:
        """`read` has all the files that compilers read, and `fresh` names those of the checkout.

        `staged` holds the logs and artifacts.
        """
        self._records = records
        self._calls = calls
        self._read = read
        self._workspace = workspace
        self._checkout = {f"{workspace.root}/{name}" for name in fresh}
        self._staged = staged

    def complete_the_log(self) -> None:
        """With what compilers said about the checkout's sources, if the build sent that somewhere else."""
        own = (record for record in self._records if not self._checkout.isdisjoint(_sources(record)))
        said = [os.fsencode(record["diagnostics"]) for record in own if record["diagnostics"]]
        if not said:
            return
        shown: set[bytes] = set()
        for log in filter(Path.exists, (self._staged / BUILD_LOG, self._staged / RUN_LOG)):
            with log.open("rb") as lines:
                shown.update(_diagnostics(lines))
        if hidden := [text for text in said if not shown.issuperset(_diagnostics(text.splitlines()))]:
            with (self._staged / BUILD_LOG).open("ab") as file:
                file.writelines([HIDDEN_OUTPUT, *hidden])

    def in_checkout(self, paths: set[str]) -> list[str]:
        """Return those of the paths that are files of the checkout, named from its top."""
        return list(map(printable, self._names(paths)))

    def failed_steps(self) -> Iterator[str]:
        failed = {path for record in self._records if record["status"] for path in _sources(record)}
        compiled = {path for record in self._records if not record["status"] for path in _sources(record)}
        accepted = compiled.union(*(call["files"] for call in self._calls if not call["status"]))
        rejected = {path for call in self._calls if call["status"] for path in call["files"]} - accepted
        rejected = {path for path in rejected if path.endswith((*COMPILED, ".py"))}
        inside = sorted(path for path in rejected if is_under(path, str(self._workspace.root)))
        names = self._names(failed - compiled) or self._names(rejected)
        # IR that the build generated counts too. C++ that it generated is often only a trial of the compiler.
        generated = [
            os.path.basename(path) for path in inside if not path.endswith((*SOURCE_SUFFIXES, ".py"))
        ]
        if names := names or generated:
            verb = "raised an exception" if names[0].endswith(".py") else "did not compile"
            yield f"the build exited with 0, but {some(names)} {verb}"
            return
        # Any other compile that failed was a trial, and its errors are in the log too.
        signs = [CUT_SHORT] if failed else [CUT_SHORT, FAILED_STEP]
        with (self._staged / BUILD_LOG).open("rb") as lines:
            if line := next((line for line in lines for sign in signs if sign.match(line)), None):
                yield f"the build exited with 0, but a step failed: {os.fsdecode(line[:200]).strip()}"

    def working_tree_use(self, repository: Repository, named: Iterable[str]) -> Iterator[str]:
        """`named` are the files that the settings name. A script among them may serve every revision."""
        read = self._read | {os.path.realpath(path) for path in named if path.endswith(COMPILED)}
        root, own = os.path.realpath(repository.root), str(self._workspace.root)
        inside = (path for path in read if is_under(path, root) and not is_under(path, own))
        twins = {f"{self._workspace.source}/{os.path.relpath(path, root)}" for path in inside}
        if names := self._names(twins):
            advice = "use a relative path or $TRIAGE_SOURCE"
            yield f"the build read {some(names)} from your working tree, not from this revision; {advice}"

    def working_tree_paths(self, repository: Repository, used: Iterable[str]) -> list[str]:
        """Return those of the used files and folders that lie in the user's working tree, from its top.

        Such a path serves every revision alike, which is wrong if the revisions differ there.
        """
        root, own = os.path.realpath(repository.root), str(self._workspace.root)
        inside = (p for p in map(os.path.realpath, used) if is_under(p, root) and not is_under(p, own))
        return sorted({printable(os.path.relpath(path, root)) for path in inside})

    def stray_kernels(self, manifest: Manifest, inspect: Inspect) -> Iterator[str]:
        """Those that were compiled to a file outside the workspace, and reached no file inside it."""
        root = self._workspace.root
        outputs = sorted({os.path.normpath(root / unit.output) for unit in manifest.units if unit.targets})
        outside = [path for path in outputs if not is_under(path, str(root)) and os.path.isfile(path)]
        if not outside:
            return
        artifacts = (self._staged / ARTIFACTS / name for name in manifest.artifacts)
        kept = {symbol for path in artifacts for symbol in inspect(path) or ()}
        if strays := [path for path in outside if not kept.issuperset(inspect(Path(path)) or ())]:
            advice = "build in the checkout or in $TRIAGE_BUILD"
            yield f"the build wrote kernels to {some(strays)}, where triage does not read; {advice}"

    def _names(self, paths: set[str]) -> list[str]:
        """Of those paths that the checkout has."""
        return sorted(os.path.relpath(path, self._workspace.source) for path in paths & self._checkout)


def some(names: Sequence[str]) -> str:
    return printable(names[0]) + (f" and {len(names) - 1} more" if len(names) > 1 else "")


def _sources(record: Record) -> Iterator[str]:
    return (os.path.normpath(os.path.join(record["folder"], source)) for source in record["sources"])


def _diagnostics(lines: Iterable[bytes]) -> Iterator[bytes]:
    return (COLOUR.sub(b"", line).strip() for line in lines if DIAGNOSTIC.search(line))
