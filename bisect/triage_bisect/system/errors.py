"""The driver's one error."""


class DriverError(Exception):
    """The job cannot be done. The message names the cause, in words for the user."""
