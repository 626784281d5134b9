"""The one error that users are shown as a message, without a traceback."""


class InputError(ValueError):
    """Bad input. The message is one line that names the file, the key or line, and the mend."""
