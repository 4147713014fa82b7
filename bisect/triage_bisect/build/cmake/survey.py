"""Works out, without compiling, which compiles of a project must give the same as another build's."""

import os
import shlex
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, lru_cache
from pathlib import Path

from triage_bisect.build.cmake.ninja import Steps
from triage_bisect.build.include_scan import IncludeScanner
from triage_bisect.build.spec import BuildSpec
from triage_bisect.cache.workspace import Workspace
from triage_bisect.launcher.arguments import Arguments
from triage_bisect.launcher.probe_cache import probe_once
from triage_bisect.model.settings import Overrides
from triage_bisect.model.survey import Survey, SurveyedSource
from triage_bisect.system.environment import cache_key_variables
from triage_bisect.system.folders import entries
from triage_bisect.system.stamps import digest, is_under, workspace_stamp
from triage_bisect.system.text import printable

PASTE = "##"  # the preprocessor's operator, which can make a name that is written nowhere


class Surveyor:
    """Surveys one workspace, whose generated files must have been made."""

    def __init__(
        self, spec: BuildSpec, workspace: Workspace, environment: Mapping[str, str], steps: Steps
    ) -> None:
        self._spec, self._workspace, self._steps = spec, workspace, steps
        self._environment = dict(environment)
        self._root = str(workspace.root)
        self._working_tree = os.path.realpath(spec.source.repository.root)
        self._scanner = IncludeScanner(self._root)
        self._stamp = cache(lambda path: workspace_stamp(path, self._root))
        self._inputs: dict[str, set[str]] = {}  # by output

    def survey(self) -> Survey:
        """Return each compile with its digest."""
        sources = [self._surveyed(output, command) for output, command in self._steps.compiles.items()]
        return Survey(sources, digest(sorted(set(self._linked()))))

    def could_name(self, source: SurveyedSource, words: Sequence[str]) -> bool:
        """Return whether a source that has a digest could hold a name with one of these words in it."""
        command = " ".join(self._steps.compiles[source.output])
        return any(word in command for word in words) or any(
            _holds(path, self._stamp(path), (*words, PASTE) if is_under(path, self._root) else (*words,))
            for path in self._inputs[source.output]
        )

    def _surveyed(self, output: str, command: list[str]) -> SurveyedSource:
        folder, arguments = str(self._workspace.build), Arguments(command)
        if len(arguments.sources) != 1:
            return SurveyedSource(output=output)
        about = probe_once(self._workspace.scratch, arguments, folder, self._environment)
        source = SurveyedSource(output=output, targets=about["targets"])
        # If a generator needed the object, its kernels are in this build, so the other side needs them too.
        is_built = (self._workspace.build / output).exists()
        is_overridden = about["targets"] and self._spec.settings.overrides != Overrides()
        if is_built or is_overridden or not about["passes"]:
            return source
        added = (word for word in about["flags"] if not word.startswith(str(self._workspace.scratch)))
        inputs = self._scanner.possible_inputs([*command, *added], folder, self._environment)
        if inputs is None or any(map(self._is_from_working_tree, inputs)):
            return source
        self._inputs[output] = inputs
        source.files = sorted(printable(path) for path in inputs if is_under(path, self._root))
        stamps = [(path, self._stamp(path)) for path in sorted({*inputs, *about["files"]})]
        source.digest = digest(
            command, about["version"], about["flags"], cache_key_variables(self._environment), stamps
        )
        return source

    def _is_from_working_tree(self, path: str) -> bool:
        """Such a file is the same for every revision, and only a real compile reports that fault."""
        if not is_under(path, self._working_tree) or is_under(path, self._root):
            return False
        return (self._workspace.source / os.path.relpath(path, self._working_tree)).exists()

    def _linked(self) -> Iterator[tuple[str, str]]:
        """Yield the libraries and files that the links take and that the build does not make, with stamps."""
        build, checkout = self._workspace.build, str(self._workspace.source)
        words = {word for command in self._steps.links for word in shlex.split(command)}
        for word in words - self._steps.outputs:
            path = word[word.index(checkout) :] if checkout in word else os.path.join(build, word)
            if word.startswith(("-l", "-L")):
                yield word, ""
            if os.path.isfile(path):
                yield path, self._stamp(path)
            elif checkout in word:
                yield from ((file, self._stamp(file)) for file, _ in entries(Path(path), (".git",)))


@lru_cache(maxsize=50_000)
def _holds(path: str, _stamp: str, words: tuple[str, ...]) -> bool:
    """The stamp is only a key, so that the system's headers are read once for all revisions."""
    text = Path(path).read_bytes()
    return any(word.encode() in text for word in words)
