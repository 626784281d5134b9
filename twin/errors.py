"""The error for bad input, shared with the predictor."""

from predictor.errors import InputError

__all__ = ["InputError"]
