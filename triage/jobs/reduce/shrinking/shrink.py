"""Chooses the reducers for an input, and does by delta debugging what they leave."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from triage.jobs.delta_debugging import DeltaDebugger
from triage.jobs.reduce.shrinking import external
from triage.jobs.reduce.shrinking.declarations import needed_declarations
from triage.jobs.reduce.shrinking.search import Search
from triage.jobs.reduce.shrinking.statements import LANGUAGES, Language, Outline, tidied
from triage.model.reproducer import Compiler

Item = TypeVar("Item")
DELTA_DEBUGGING = "delta debugging"


def shrink(search: Search, compiler: Compiler) -> None:
    """Make `search.best` as small as can be. It stays valid if this ends with OutOfTime or Ctrl-C."""
    language = LANGUAGES.get(search.suffix, "other")
    with search.bar:
        if language == "c++":
            search.reducer = DELTA_DEBUGGING
            guesses = needed_declarations(search.best)
            any(search.offer(each) for guess in guesses for each in tidied(guess, "c++"))
        _tidy(search, language)
        if search.suffix in (".ll", ".mir") and external.llvm_reduce(search, compiler):
            _tidy(search, language)
            return
        if language == "mlir":
            external.mlir_reduce(search)
            _tidy(search, language)
        _remove_statements(search, language)


def polish_source(search: Search) -> None:
    """Shrink C++ within its statements. cvise is thorough, but would take hours over whole headers."""
    with search.bar:
        external.cvise(search)
        _tidy(search, "c++")


def _tidy(search: Search, language: Language) -> None:
    search.reducer = ""
    any(map(search.offer, tidied(search.best, language)))


def smallest(items: Sequence[Item], holds: Callable[[list[Item]], bool], workers: int) -> list[Item]:
    """Return a smallest subset for which a test holds, as it does for all the items. It may be empty."""
    return [] if not items or holds([]) else DeltaDebugger(items, holds, workers).minimise()


def _remove_statements(search: Search, language: Language) -> None:
    """Take out statements until no more can go."""
    before = None
    while before != search.best:
        before = search.best
        _tidy(search, language)
        _remove_by_depth(search, language)
        if language == "mlir":
            outline = Outline(search.best, language)
            _apply_most(search, outline.bypasses(), outline.bypassing)


def _remove_by_depth(search: Search, language: Language) -> None:
    """Go once through the statements, the outermost first."""
    search.reducer, depth = DELTA_DEBUGGING, -1
    outline = Outline(search.best, language)
    while deeper := [each for each in outline.statements if each.depth > depth]:
        depth = min(each.depth for each in deeper)
        _apply_most(search, [each for each in deeper if each.depth == depth], outline.without)
        outline = Outline(search.best, language)


def _apply_most(search: Search, edits: list[Item], edited: Callable[[list[Item]], str | None]) -> None:
    """Find as many of these edits as the test allows."""

    def holds(skipped: list[Item]) -> bool:
        left_out = set(skipped)
        text = edited([edit for edit in edits if edit not in left_out])
        return text is not None and search.offer(text)

    smallest(edits, holds, search.session.workers)
