"""Finds and reads triage.toml."""

import difflib
import tomllib
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from triage.findings.ignore import Ignore
from triage.model.errors import TriageError
from triage.text.decoding import decode
from triage_bisect.api.recipes import FileName, Recipe, VariableName

FILE_NAME = "triage.toml"


class Pin(Struct, forbid_unknown_fields=True):
    """A text file that holds a commit hash of another repository."""

    file: str
    repository: str  # a URL, or a path from the top of the repository


class Config(Struct, kw_only=True, forbid_unknown_fields=True, rename="kebab"):
    """The content of triage.toml. Its keys are named after the options that override them."""

    directory: str | None = None
    build: str | None = None
    run: str | None = None
    recipe: str | list[str] = []
    hook: str | list[str] = []
    arch: str | list[str] = []
    cmake_args: list[str] = []
    artifacts: str | list[str] = []
    env: dict[VariableName, str | int] = {}
    timeout: Annotated[float, Meta(gt=0)] | None = None
    ccache: bool = True
    audit_nodiscard: bool | None = None
    paths: list[str] = []
    skip_submodules: list[str] = []
    ignore: list[Ignore] = []
    recipes: dict[FileName, Recipe] = {}
    pins: list[Pin] = []


def repository_root(start: Path) -> Path | None:
    """Return the top of the git repository that a folder lies in, or None if it is in none."""
    start = start.resolve()
    return next((folder for folder in (start, *start.parents) if (folder / ".git").exists()), None)


def find_config(start: Path) -> Path | None:
    """Return the nearest triage.toml from this folder up to the top of its repository."""
    start, top = start.resolve(), repository_root(start)
    files = (
        folder / FILE_NAME for folder in (start, *start.parents) if not top or folder.is_relative_to(top)
    )
    return next(filter(Path.exists, files), None)


def load_config(path: Path | None) -> Config:
    """Read a triage.toml, or return the defaults if there is none."""
    if path is None:
        return Config()
    try:
        table = tomllib.loads(decode(path.read_bytes()))
        _check_keys(table)
        return msgspec.convert(table, Config)
    except (ValueError, RecursionError, TriageError) as error:
        raise TriageError(f"{path}: {str(error).replace('`$.', '`')}") from error


def load_ignores(start: Path = Path()) -> list[Ignore]:
    """Return the `[[ignore]]` tables that apply in this folder."""
    return load_config(find_config(start)).ignore


def _check_keys(table: dict[str, Any]) -> None:
    known = Config.__struct_encode_fields__
    for key in table:
        if key not in known:
            close = difflib.get_close_matches(key, known, n=1)
            advice = f"did you mean `{close[0]}`?" if close else f"the keys are {', '.join(known)}"
            raise ValueError(f"unknown key `{key}`; {advice}")


def write_template(folder: Path) -> Path:
    """Write a triage.toml in which every key is explained and commented out."""
    path = folder / FILE_NAME
    try:
        with path.open("xb") as file:
            file.write(Path(__file__).with_name(f"{FILE_NAME}.template").read_bytes())
    except FileExistsError as error:
        raise TriageError(f"{path} exists already; it was left as it is") from error
    return path
