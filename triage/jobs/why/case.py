"""One changed kernel under examination, with the means to compile and judge other versions of it."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

from triage.compare.equality import same_code
from triage.jobs.builds.artifacts import file_of
from triage.jobs.builds.revision import BuiltRevision
from triage.jobs.builds.source_changes import Compiles
from triage.jobs.why.hunks import Patch
from triage.jobs.why.question import Question, Verdict
from triage.jobs.why.recompiling import SourceCompiler, SourceCompilers, named_like, paired_with
from triage.jobs.why.session import CannotTry, Session
from triage.model.errors import NoDetail, Unreadable
from triage.model.explanation import KernelExplanation, Note, Part
from triage.model.kernel import Kernel, Snapshot
from triage_bisect.api.builds import Builder, Variation


class BuiltSide:
    """One side of the comparison, with all its kernels."""

    def __init__(self, session: Session, built: BuiltRevision, builder: Builder) -> None:
        self.built = built
        self.snapshot: Snapshot = built.snapshot()
        self.compilers = SourceCompilers(session, built, builder)


class Sides:
    """The two sides, and the files in which they differ."""

    def __init__(self, session: Session, old: BuiltRevision, new: BuiltRevision) -> None:
        self.old = BuiltSide(session, old, session.old_builder)
        self.new = BuiltSide(session, new, session.builder)
        self.difference = new.edits_since(old)


class Case:
    """A kernel on both sides, the question about it, and the answer as far as it has come."""

    def __init__(self, session: Session, sides: Sides, old: Kernel, new: Kernel, question: Question) -> None:
        self.session, self.sides, self.question = session, sides, question
        self.old, self.new = old, new
        self.answer = KernelExplanation(
            name=new.name,
            symbol=new.symbol,
            target=new.target,
            question=question.text,
            old=old.resources,
            new=new.resources,
            signals=question.row.signals,
        )

    @cached_property
    def patch(self) -> Patch:
        """The edits to the files that the kernel's compile read on either side."""
        difference = self.sides.difference
        before = Compiles(self.sides.old.built).of(self.old).files
        after = Compiles(self.sides.new.built).of(self.new).files
        return Patch(difference, difference.among(before, after))

    @cached_property
    def compilers(self) -> tuple[SourceCompiler, SourceCompiler]:
        """The compilers of the kernel's source on the old and the new side. Using it may raise CannotTry."""
        old, new = self.sides.old.compilers.of(self.old), self.sides.new.compilers.of(self.new)
        verdict = self.verdict(new, new.output(Variation(), "by itself"))
        if not verdict or not verdict.has_effect:
            raise CannotTry("the source does not show the effect when it is compiled by itself")
        if not self.is_same(verdict.kernel, self.new):
            self.note("hunks", "By itself the source gives the effect, but not exactly the build's code.")
        return old, new

    def verdict(self, compiler: SourceCompiler, output: bytes | None) -> Verdict | None:
        """Judge the kernel in what a compile gave. Return None if the compile failed or lacks the kernel."""
        if output is None:
            return None
        kernels = compiler.kernels(output)
        with self.session.reading:
            if (kernel := named_like(kernels, self.new, self.old)) is None:
                olds = self.sides.old.snapshot.kernels
                neighbours = [
                    k for k in olds if (file_of(k), k.target) == (file_of(self.old), self.old.target)
                ]
                kernel = paired_with(self.old, neighbours, kernels)
            return self.question.verdict(kernel) if kernel else None

    def try_compile(self, compiler: SourceCompiler, variation: Variation) -> Verdict | None:
        """Compile a variation, and judge the kernel in it."""
        return self.verdict(compiler, compiler.compile(variation).output)

    def verdict_of_build(self, built: BuiltRevision) -> Verdict | None:
        """Judge the kernel in a whole build. Return None if the build failed or lacks the kernel."""
        if built.manifest.failure:
            return None
        kernel = paired_with(self.old, self.sides.old.snapshot.kernels, built.snapshot().kernels)
        return self.question.verdict(kernel) if kernel else None

    def is_same(self, first: Kernel, second: Kernel) -> bool:
        """Return whether two versions of the kernel are the same code."""
        with self.session.reading:
            return same_code(first, second)

    def note(self, part: Part, text: str) -> None:
        """Add a sentence to a part of the answer."""
        self.answer.notes = list(dict.fromkeys([*self.answer.notes, Note(part, text)]))


@contextmanager
def attempt(answer: KernelExplanation, *parts: Part) -> Iterator[None]:
    """Run a step of an explanation. If it cannot be done, say so under these parts and go on."""
    try:
        yield
    except (CannotTry, NoDetail, Unreadable) as reason:
        notes = (Note(part, str(reason)) for part in parts)
        answer.not_tried += [note for note in notes if note not in answer.not_tried]
