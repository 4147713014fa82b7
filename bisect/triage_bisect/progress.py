"""How the driver tells what it is doing."""


class Progress:
    """Shows nothing; a command that has a user overrides it."""

    def step(self, text: str) -> None:
        """Something slow begins."""

    def output(self, text: bytes) -> None:
        """The running command printed this."""
