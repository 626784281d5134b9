"""The errors that users are shown as a message, without a traceback."""


class InputError(ValueError):
    """Bad input. The message is one line that names the file, the key or line, and the mend."""


class StudyError(RuntimeError):
    """Some tasks failed. The message names them, a line each; the others are saved."""
