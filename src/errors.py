"""The errors that nearkin reports without a traceback."""


class InputError(ValueError):
    """A file, an argument or a setting is wrong. The message gives the cause and the remedy."""


class RunError(RuntimeError):
    """Training failed for a reason that the message explains."""
