"""A user's own policy, given as `file.py:Class`."""

import ast
import hashlib
import sys
import traceback
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from twin.errors import InputError

if TYPE_CHECKING:
    from twin.policies.interface import Policy, Setup


def read(spec: str, path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"policy {spec}: cannot read {path} ({error.strerror}); check the path") from error


def describe(spec: str, source: bytes, name: str) -> str:
    """The first line of the class's docstring. Finds a typo or bad syntax without running the file."""
    try:
        tree = ast.parse(source)
        names = compile(tree, spec, "exec").co_names
    except (SyntaxError, ValueError) as error:
        line = (
            f"line {error.lineno}: {error.msg}" if isinstance(error, SyntaxError) and error.lineno else error
        )
        raise InputError(f"policy {spec}: {line}; mend the file") from error
    classes = {node.name: ast.get_docstring(node) for node in tree.body if isinstance(node, ast.ClassDef)}
    if name not in names:
        mend = f"use one of {', '.join(classes)}" if classes else "define it there"
        raise InputError(f"policy {spec}: the file has no class {name!r}; {mend}")
    return (classes.get(name) or "A plug-in").splitlines()[0].rstrip(".")


def build(spec: str, path: Path, name: str, setup: "Setup") -> "Policy":
    """Run the file afresh, so that not even its globals carry anything from one drop to the next."""
    from twin.policies.interface import Policy

    source = read(spec, path)
    module = ModuleType(f"twin_plugin_{hashlib.sha256(source).hexdigest()[:16]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # Dataclasses look their module up.
    try:
        exec(compile(source, str(path), "exec"), module.__dict__)
        policy = getattr(module, name)
        if isinstance(policy, type) and issubclass(policy, Policy):
            return policy(setup)
    except (Exception, SystemExit) as error:
        raise InputError(f"policy {spec} failed before slot 0: {explain(error, path)}") from error
    raise InputError(f"policy {spec}: {name} must be a subclass of twin.policies.interface.Policy")


def explain(error: BaseException, path: Path | None) -> str:
    """One line on what was raised, and where in the user's file."""
    text = " ".join(str(error).split())
    if not isinstance(error, InputError):
        text = f"{type(error).__name__}: {text}".removesuffix(": ")
    lines = [at.lineno for at in traceback.extract_tb(error.__traceback__) if at.filename == str(path)]
    return f"{text} (line {lines[-1]} of {path})" if lines else text
