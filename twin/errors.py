"""The errors that users are shown as a message, without a traceback."""

from predictor.errors import InputError

__all__ = ["InputError", "StudyError"]


class StudyError(RuntimeError):
    """Some tasks failed. The message names them, a line each; the others are saved."""
