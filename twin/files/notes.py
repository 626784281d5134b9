"""Lines for the user on what became of a file."""

import logging
import multiprocessing
from functools import cache

from twin.files.inputs import Stamp


def tell(line: str) -> None:
    """Every worker comes here, and the command's own process does so first."""
    if multiprocessing.parent_process() is None:
        logging.getLogger(__name__).warning("%s", line)


@cache
def tell_once(file: Stamp | None, line: str) -> None:
    """For what every drop and setting would say again."""
    tell(line)
