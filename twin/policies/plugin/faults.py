"""What went wrong in a user's code, in one line."""

import sysconfig
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from twin.errors import InputError
from twin.policies.plugin.modules import INSTALLATION


def explain(error: BaseException) -> str:
    """What was raised, and where in the user's files."""
    text = " ".join(str(error).split())
    if not isinstance(error, InputError):
        text = f"{type(error).__name__}: {text}".removesuffix(": ")
    own = [at for at in traceback.extract_tb(error.__traceback__) if is_users_file(at.filename)]
    return f"{text} (line {own[-1].lineno} of {own[-1].filename})" if own else text


@contextmanager
def building(spec: str) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        raise InputError(f"policy {spec} failed before slot 0: {explain(error)}") from error


def is_users_file(file: str) -> bool:
    """Python source that is no part of Python, twin or an installed library."""
    libraries = (sysconfig.get_path("stdlib"), INSTALLATION / "twin", INSTALLATION / "predictor")
    path = Path(file)
    return (
        path.is_absolute()
        and path.suffix.lower() == ".py"
        and not {"site-packages", "dist-packages"} & {*path.parts}
        and not any(path.is_relative_to(library) for library in libraries)
    )
