"""Finds a repository that holds a submodule's commit, without touching the user's."""

import posixpath
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from triage_bisect.git.mirror import open_mirror
from triage_bisect.git.repository import GitFailed, Repository
from triage_bisect.system.errors import DriverError
from triage_bisect.system.stamps import digest

FETCH_TIMEOUT = 3600
# As one pack, which appears whole. Unpacked, a commit would arrive before its files.
FETCH = ("-c", "gc.auto=0", "-c", "fetch.unpackLimit=1", "fetch", "--quiet", "origin")


class Submodules:
    """The submodules of one commit."""

    def __init__(self, parent: Repository, commit: str, mirrors: Path) -> None:
        self._parent = parent
        self._commit = commit
        self._mirrors = mirrors

    def checked_out(self, path: str) -> Repository | None:
        """Return the repository that the user has checked out at this path, if any."""
        folder = Path(self._parent.root, path)
        return Repository.around(folder) if not self._parent.bare and (folder / ".git").exists() else None

    def repository_with(self, path: str, commit: str) -> Repository | None:
        """Return a repository that holds a submodule's commit, fetching it if need be.

        Return None if the user never set the submodule up and it cannot be fetched either.
        """
        local = list(self._local(path))
        for repository in local:
            if repository.has(commit):
                return repository
        url = self._url(path)
        if url and (mirror := fetch(url, commit, self._mirrors)):
            return mirror
        if local:
            raise DriverError(
                f"submodule {path} lacks commit {commit[:12]}, and it could not be fetched; "
                f"fetch it there, or build without it: --skip-submodule {path}"
            )
        return None

    def _local(self, path: str) -> Iterator[Repository]:
        if own := self.checked_out(path):
            yield own
        # Each linked worktree has its own clones.
        common = Path(self._parent.git_folder)
        for home in (common, *sorted(common.glob("worktrees/*"))):
            folder = home / "modules" / self._name(path)
            if (folder / "objects").is_dir():
                yield Repository(str(folder), str(folder))

    @cached_property
    def _declared(self) -> dict[str, str]:
        return dict(self._parent.config("--list", "--blob", f"{self._commit}:.gitmodules"))

    def _name(self, path: str) -> str:
        keys = (key for key, value in self._declared.items() if key.endswith(".path") and value == path)
        return next(keys, path).removeprefix("submodule.").removesuffix(".path")

    def _url(self, path: str) -> str | None:
        key = f"submodule.{self._name(path)}"
        url = self._parent.query("config", f"{key}.url")
        if not url and self._declared.get(f"{key}.update") != "none":
            url = self._declared.get(f"{key}.url")
        if url and url.startswith(("./", "../")):
            url = relative_url(self._parent.default_remote_url() or self._parent.root, url)
        # This applies the repository's own url.<base>.insteadOf, which a mirror would not see.
        return url and self._parent.query("ls-remote", "--get-url", "--", url)


def relative_url(base: str, relative: str) -> str:
    """Resolve a submodule URL such as "../x.git" as git does. The base is a path, a URL or host:path."""
    head, colon, path = base.rpartition(":")
    if path.startswith("//"):
        host, _, path = path[2:].partition("/")
        return f"{head}://{host}{posixpath.normpath(f'/{path}/{relative}')}"
    return head + colon + posixpath.normpath(f"{path}/{relative}")


def fetch(url: str, commit: str, mirrors: Path) -> Repository | None:
    """Return a private mirror of this address that holds the commit, or None if it cannot be fetched."""
    with open_mirror(mirrors / digest(url), commit) as mirror:
        if mirror.has(commit):
            return mirror
        mirror.git("config", "remote.origin.url", url)
        # Not every server hands out a commit by its hash.
        for refspec in (f"{commit}:refs/kept/{commit}", "+refs/heads/*:refs/heads/*"):
            with suppress(GitFailed):
                mirror.git(*FETCH, refspec, timeout=FETCH_TIMEOUT)
            if mirror.has(commit):
                return mirror
    return None
