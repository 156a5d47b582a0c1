"""The errors that a user is meant to read."""


class RetestError(Exception):
    """Base of the errors that the command prints without a traceback."""

    exit_code = 1


class BadInput(RetestError, ValueError):
    """A file or option cannot be used. The message gives the place, the value and the way out."""

    exit_code = 2


class DamagedLab(RetestError):
    """A stored record differs from what retest wrote."""
