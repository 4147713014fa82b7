"""Finds what a build that exited with 0 got wrong or kept quiet about."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec import structs

from triage_bisect.build.artifacts import ListKernels
from triage_bisect.build.files_read import sources_of
from triage_bisect.build.spec import BuildSpec
from triage_bisect.cache.store import Build
from triage_bisect.cache.workspace import Workspace
from triage_bisect.git.repository import Repository
from triage_bisect.launcher.arguments import SOURCE_SUFFIXES
from triage_bisect.launcher.main import Call, Record
from triage_bisect.model.manifest import ARTIFACTS, BUILD_LOG, RUN_LOG, Manifest
from triage_bisect.system.stamps import is_under
from triage_bisect.system.text import first_of, printable
from triage_bisect.system.transient_failures import CUT_SHORT
from triage_bisect.toolchain.identity import named_files, named_paths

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


class BlindSpots:
    """Looks for reasons why the kernels of a finished build may not be all, or not this revision's."""

    def __init__(
        self,
        records: list[Record],
        calls: list[Call],
        read: set[str],
        workspace: Workspace,
        checked_out: Iterable[str],
        build: Build,
    ) -> None:
        """`read` has the path of each file that a compiler read."""
        self._records = records
        self._calls = calls
        self._read = read
        self._workspace = workspace
        self._checkout = {f"{workspace.root}/{name}" for name in checked_out}
        self._build = build

    def record(self, spec: BuildSpec, cmake_scripts: list[str], list_kernels: ListKernels) -> None:
        """Add the blind spots to the build's manifest, and note what it took from the working tree."""
        settings, environment, manifest = spec.settings, spec.environment, self._build.manifest
        repository = spec.source.repository
        # A script that the settings name may rightly serve every revision, but a source may not.
        sources = (path for path in named_files(settings, environment) if path.endswith(COMPILED))
        spots = [*self._sources_from_working_tree(repository, [*self._read, *sources])]
        if not settings.artifacts:
            spots += self._stray_kernels(manifest, list_kernels)
        # CMake stops at a failure, and a failed run is reported as such.
        if settings.build is not None and not manifest.run_failure:
            spots += self._failed_steps()
        manifest.blind_spots += map(printable, spots)
        # CMake itself says which scripts it read; an argument for it may have been pointed at the checkout.
        texts = (settings.build or "", settings.run or "", *settings.env.values())
        named = [path for text in texts for path in named_paths(text, environment)]
        used = [*named, *cmake_scripts, *named_files(structs.replace(settings, cmake_args=()), environment)]
        self._build.details.working_tree_paths = list(map(printable, self._in_working_tree(repository, used)))

    def complete_the_log(self) -> None:
        """Add to the log what compilers said of the checkout's sources, if the build sent it elsewhere."""
        own = (record for record in self._records if not self._checkout.isdisjoint(sources_of(record)))
        said = [os.fsencode(record["diagnostics"]) for record in own if record["diagnostics"]]
        if not said:
            return
        shown: set[bytes] = set()
        for log in filter(Path.exists, (self._build.folder / BUILD_LOG, self._build.folder / RUN_LOG)):
            with log.open("rb") as lines:
                shown.update(_diagnostics(lines))
        if hidden := [text for text in said if not shown.issuperset(_diagnostics(text.splitlines()))]:
            with (self._build.folder / BUILD_LOG).open("ab") as file:
                file.writelines([HIDDEN_OUTPUT, *hidden])

    def in_checkout(self, paths: set[str]) -> list[str]:
        """Return those of the paths that are files of the checkout, named from its top."""
        return list(map(printable, self._names(paths)))

    def _failed_steps(self) -> Iterator[str]:
        failed = {path for record in self._records if record["status"] for path in sources_of(record)}
        compiled = {path for record in self._records if not record["status"] for path in sources_of(record)}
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
            yield f"the build exited with 0, but {first_of(names)} {verb}"
            return
        # Any other compile that failed was a trial, and its errors are in the log too.
        signs = [CUT_SHORT] if failed else [CUT_SHORT, FAILED_STEP]
        with (self._build.folder / BUILD_LOG).open("rb") as lines:
            if line := next((line for line in lines for sign in signs if sign.match(line)), None):
                yield f"the build exited with 0, but a step failed: {os.fsdecode(line[:200]).strip()}"

    def _sources_from_working_tree(self, repository: Repository, read: Iterable[str]) -> Iterator[str]:
        counterparts = {
            f"{self._workspace.source}/{name}" for name in self._in_working_tree(repository, read)
        }
        if names := self._names(counterparts):
            advice = "use a relative path or $TRIAGE_SOURCE"
            yield f"the build read {first_of(names)} from your working tree, not from this revision; {advice}"

    def _in_working_tree(self, repository: Repository, paths: Iterable[str]) -> list[str]:
        """Return those of the paths that lie in the user's working tree, named from its top."""
        root, own = os.path.realpath(repository.root), str(self._workspace.root)
        inside = (p for p in map(os.path.realpath, paths) if is_under(p, root) and not is_under(p, own))
        return sorted({os.path.relpath(path, root) for path in inside})

    def _stray_kernels(self, manifest: Manifest, list_kernels: ListKernels) -> Iterator[str]:
        """Report kernels that were compiled to a file outside the workspace, and linked into none in it."""
        root = self._workspace.root
        outputs = sorted({os.path.normpath(root / unit.output) for unit in manifest.units if unit.targets})
        outside = [path for path in outputs if not is_under(path, str(root)) and os.path.isfile(path)]
        if not outside:
            return
        artifacts = (self._build.folder / ARTIFACTS / name for name in manifest.artifacts)
        kept = {symbol for path in artifacts for symbol in list_kernels(path) or ()}
        if strays := [path for path in outside if not kept.issuperset(list_kernels(Path(path)) or ())]:
            advice = "build in the checkout or in $TRIAGE_BUILD"
            yield f"the build wrote kernels to {first_of(strays)}, where triage does not read; {advice}"

    def _names(self, paths: set[str]) -> list[str]:
        """Return those of the paths that the checkout has, named from its top."""
        return sorted(os.path.relpath(path, self._workspace.source) for path in paths & self._checkout)


def _diagnostics(lines: Iterable[bytes]) -> Iterator[bytes]:
    return (COLOUR.sub(b"", line).strip() for line in lines if DIAGNOSTIC.search(line))
