"""Runs one compile through ccache, where that is safe.

ccache's direct mode hashes the headers that it saw last time. That is quick, but it overlooks a new header
that shadows an old one, and no compiler runs that could say which headers were read. So a direct hit is
allowed only while our own list of headers holds, which has those of every device pass.

After a direct miss ccache would preprocess the source, which costs a third of a compile. Its depend mode
skips that, and serves if the command writes a dependency file. Otherwise it hashes the preprocessed text,
which is right as long as the text of every device pass is in it.
"""

import json
import os
import tempfile
import zlib
from contextlib import suppress
from functools import cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TypedDict

from triage_bisect.launcher.arguments import INCLUDE_OPTIONS, Arguments, with_response_files
from triage_bisect.launcher.headers import Compile, run_compiler
from triage_bisect.launcher.includes import probed_names, reads_other_files
from triage_bisect.launcher.probe import Probe
from triage_bisect.launcher.probe_cache import DEVICE_PREPROCESSOR
from triage_bisect.system.environment import cache_key_variables
from triage_bisect.system.folders import write_atomically
from triage_bisect.system.stamps import digest, is_under, workspace_stamp

HIT, MISS = "came from the compile cache", "were not in the compile cache"
# These write files that ccache would not bring back, or read files that it does not hash.
UNCACHEABLE = ("-save-temps", "--save-temps", "-fsave-optimization-record", "-ftime-trace", "-fmodules")
SEARCH_OPTIONS = (*INCLUDE_OPTIONS, "-internal-isystem", "-internal-externc-isystem")
# gcc searches these without naming them in its -### output.
SYSTEM_FOLDERS = ("/usr/local/include", "/usr/include")
# What a build writes beside its headers. Nothing includes these, and they come in no fixed order.
BUILD_PRODUCTS = (".o", ".obj", ".d", ".a", ".so", ".tmp", ".log", ".ninja_log", ".ninja_deps")
MOST_FOLDERS = 20_000
NAME_DIGITS = 4  # commands share 65,536 files of header lists, so that the folder does not grow for ever
FILE_NAMES = "file-names"  # in the scratch folder: those of the checkout, with zero bytes between them
KEPT_LISTS = 16  # in each of those files


class CacheSettings(TypedDict):
    """What the builder tells the launcher about ccache."""

    program: str  # the path of ccache
    environment: dict[str, str]
    workspace: str


class HeaderList(NamedTuple):
    """The headers that a command read, for one state of its files."""

    state: str  # a digest of the command, of those headers and of the names of all that could shadow them
    salt: str  # ccache hashes it, so a direct hit can only be on the run that made this list
    headers: list[str]
    reads_other_files: bool
    # The base names of the files that could shadow a header, or that the source asks about. None for any.
    names: list[str] | None


def compile_with_cache(
    settings: CacheSettings | None,
    command: list[str],
    about: Probe,
    environment: dict[str, str],
    scratch: Path,
) -> tuple[Compile, str]:
    """Run a compile command. Return its result, and what the cache did in words for the user."""
    arguments = Arguments(with_response_files(command, "."))
    if settings is None:
        reason = "ccache is not installed or was turned off"
    elif not about["preprocessor"]:
        reason = "ccache could not be shown to see the device code"
    elif arguments.values(*UNCACHEABLE):
        reason = "a flag such as -save-temps uses files that ccache does not keep"
    elif cached := _CachedCompile(settings, command, about, environment, scratch).run():
        return cached
    else:
        reason = "the source reads other files with #embed, .include or .incbin"
    return run_compiler(command, environment, scratch), f"did without the compile cache, as {reason}"


class _CachedCompile:
    def __init__(
        self,
        settings: CacheSettings,
        command: list[str],
        about: Probe,
        environment: dict[str, str],
        scratch: Path,
    ) -> None:
        self._settings = settings
        self._command = command
        self._scratch = scratch
        self._stamp = cache(lambda path: workspace_stamp(path, settings["workspace"]))
        words = with_response_files(command, ".")
        self._sources = Arguments(words).sources
        compiler = digest(self._stamps(about["files"]), about["flags"], cache_key_variables(environment))
        self._environment = {
            **{name: value for name, value in environment.items() if not name.startswith("CCACHE_")},
            **settings["environment"],
            "CCACHE_COMPILERCHECK": f"string:{compiler}",
            "CCACHE_DEPEND": "1",
        }
        if about["preprocessor"] == "separate":
            self._environment["CCACHE_PREFIX_CPP"] = str(scratch / DEVICE_PREPROCESSOR)
        searched = Arguments([*words, *about["flags"]]).values(*SEARCH_OPTIONS)
        folders = {*searched, *SYSTEM_FOLDERS, *map(os.path.dirname, self._sources)}
        folders = set(map(os.path.realpath, folders))
        own = {folder for folder in folders if is_under(folder, settings["workspace"])}
        outside = [self._names_outside(folder) for folder in sorted(folders - own)]
        self._context = digest(words, os.getcwd(), compiler, outside)
        self._file_names = os.fsdecode((scratch / FILE_NAMES).read_bytes()).split("\0")
        self._file_names += [path for folder in sorted(own) for path in _files_below(folder)]
        name = digest(command, os.getcwd())[:NAME_DIGITS]
        self._file = Path(settings["environment"]["CCACHE_DIR"], "headers", name)

    def run(self) -> tuple[Compile, str] | None:
        """Return None if the source reads files that ccache does not know of."""
        lists = self._load()
        known = next((each for each in lists if each.state == self._state(each.headers, each.names)), None)
        if known and known.reads_other_files:
            return None
        salt = known.salt if known else os.urandom(8).hex()
        result, compiled = self._run_ccache(salt)
        if known:
            result.headers.update(known.headers)
        elif not result.status:
            headers = sorted(result.headers)
            texts = list(map(_text, [*self._sources, *headers]))
            reads_more, names = any(map(reads_other_files, texts)), _names_that_matter(headers, texts)
            self._save([HeaderList(self._state(headers, names), salt, headers, reads_more, names), *lists])
            if reads_more and not compiled:
                return None
        return result, MISS if compiled else HIT

    def _run_ccache(self, salt: str) -> tuple[Compile, bool]:
        """Return the result, and whether the compiler had to produce it."""
        with tempfile.NamedTemporaryFile(dir=self._scratch) as statistics:
            # Only Objective-C++ reads this variable, and ccache hashes it in its direct mode alone.
            own = {"OBJCPLUS_INCLUDE_PATH": f"/nonexistent/{salt}", "CCACHE_STATSLOG": statistics.name}
            command = [self._settings["program"], *self._command]
            result = run_compiler(command, self._environment | own, self._scratch)
            counters = statistics.read().split()
        return result, bool(counters) and not any(counter.endswith(b"_cache_hit") for counter in counters)

    def _state(self, headers: list[str], names: list[str] | None) -> str:
        wanted = set(names or ())
        files = [path for path in self._file_names if names is None or path.rpartition("/")[2] in wanted]
        return digest(self._context, files, self._stamps([*self._sources, *headers]))

    def _stamps(self, paths: list[str]) -> list[tuple[str, str]]:
        return [(path, self._stamp(path)) for path in paths]

    def _names_outside(self, folder: str) -> str:
        """Return a digest of the names in an include folder outside the workspace. It is listed once."""
        memo = self._scratch / f"names-{digest(folder)}"
        if not memo.exists():
            write_atomically(memo, digest(_files_below(folder)))
        return memo.read_text()

    def _load(self) -> list[HeaderList]:
        with suppress(OSError, ValueError, TypeError, zlib.error):
            return [HeaderList(*each) for each in json.loads(zlib.decompress(self._file.read_bytes()))]
        return []

    def _save(self, lists: list[HeaderList]) -> None:
        with suppress(OSError):  # a lost list only costs a run of the preprocessor
            self._file.parent.mkdir(parents=True, exist_ok=True)
            self._file.write_bytes(zlib.compress(json.dumps(lists[:KEPT_LISTS]).encode()))


def _files_below(folder: str) -> list[str]:
    """Return the files in an include folder.

    One that is too large to list gives a random path, which rules out a direct hit. The path ends with a
    slash, since the empty name always matters.
    """
    paths = []
    walk = os.walk(folder, followlinks=True)
    for parent, folders, files in islice(walk, MOST_FOLDERS):
        folders[:] = sorted(name for name in folders if name not in (".git", "CMakeFiles"))
        paths += [f"{parent}/{name}" for name in sorted(files) if not name.endswith(BUILD_PRODUCTS)]
    return [f"{os.urandom(8).hex()}/"] if next(walk, None) else paths


def _names_that_matter(headers: list[str], texts: list[bytes]) -> list[str] | None:
    """A header's folders count too, since a new link with such a name can lead to another header."""
    probed = list(map(probed_names, texts))
    if None in probed:
        return None
    paths = [*headers, *(name for names in probed for name in names or ())]
    return sorted({"", *(part for path in paths for part in path.split("/"))})


def _text(path: str) -> bytes:
    with suppress(OSError), open(path, "rb") as file:
        return file.read()
    return b""
