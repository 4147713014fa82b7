"""How the driver tells what it is doing."""


class Progress:
    """Receives word of the driver's progress, and shows nothing. A command that has a user overrides it."""

    def step(self, text: str) -> None:
        """Report that something slow begins."""

    def output(self, text: bytes) -> None:
        """Report output of the running command."""

    def done(self) -> None:
        """Report that the running command has ended."""
