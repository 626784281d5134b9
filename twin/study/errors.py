"""The error of a study that ran but could not finish."""


class StudyError(RuntimeError):
    """Some tasks failed. The message names them, a line each; the others are saved."""
