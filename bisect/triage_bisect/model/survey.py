"""What can be known of a build's compiles before they run, and how a build is told to leave some out."""

from msgspec import Struct

# With `device_only`, the code objects of x.o are the files in the folder x.o.device.
DEVICE_CODE_SUFFIX = ".device"


class SurveyedSource(Struct, kw_only=True):
    """One compile of a build."""

    output: str  # its object, from the build folder
    targets: list[str] = []  # none for host code
    # It is equal for two compiles in one workspace that must give the same. None if that cannot be shown.
    digest: str | None = None
    files: list[str] = []  # with a digest: the paths in the workspace of all that it could read


class Survey(Struct):
    """The compiles of a build."""

    sources: list[SurveyedSource]
    linked: str  # a digest of what its links take from elsewhere

    @property
    def digests(self) -> tuple[str, ...]:
        """The digests that are known."""
        return tuple(source.digest for source in self.sources if source.digest)


class Shortcut(Struct, frozen=True, kw_only=True):
    """Asks for a build that runs the generators, compiles only some sources, and links nothing."""

    leave_out: tuple[str, ...] = ()  # the compiles with these digests
    outputs: tuple[str, ...] | None = None  # only the compiles of these objects
    # Only the device side, and only of the sources that could hold a kernel with one of `words` in its name.
    # With no words, any source could.
    device_only: bool = False
    words: tuple[str, ...] = ()
    processors: tuple[str, ...] = ()  # if any, the device side is compiled only for these
