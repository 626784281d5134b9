"""The modules beside a plug-in. Each build runs its own copies, which nothing else in the process sees."""

import ast
import builtins
import hashlib
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from itertools import accumulate
from pathlib import Path
from types import ModuleType
from typing import Any

MAIN = "__plugin__"
"""The name of the plug-in's own file among its modules."""
INSTALLATION = Path(__file__).resolve().parents[3]
"""The folder that holds twin's packages."""

_NEVER_HIDDEN = {*sys.stdlib_module_names, "twin", "numpy", "scipy", "torch"}
_building = threading.RLock()


def find_modules(path: Path) -> dict[str, Path]:
    """By dotted name, the file and all that it imports from its folder, directly or not. Nothing is run.

    A package without `__init__.py` is given as its folder.
    """
    found, waiting = {"": path.parent, MAIN: path}, [MAIN]
    while waiting:
        importer = waiting.pop()
        for written, level in _imports(found[importer].read_bytes()):
            name = _absolute(written, level, _package(importer, found[importer]))
            if name is None or (not level and _is_library(name, path.parent)):
                continue
            chain = _chain(name, path.parent)
            # A file that imports its own name means a library, as in `predictor.py`.
            if not level and chain and next(iter(chain.values())) == found[importer] == path:
                continue
            waiting += [name for name, file in chain.items() if name not in found and file.is_file()]
            found |= chain
    return found


def module_files(path: Path) -> list[Path]:
    return sorted({file for file in find_modules(path).values() if file.is_file()})


@lru_cache(1024)
def _imports(source: bytes) -> list[tuple[str, int]]:
    """Each name that may be a module, with its number of leading dots."""
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):
        return []  # It is reported if the file is ever run.
    names = []
    for node in ast.walk(tree):
        match node:
            case ast.Import():
                names += [(alias.name, 0) for alias in node.names]
            case ast.ImportFrom():
                names += [
                    (f"{node.module or ''}.{alias.name}".lstrip("."), node.level) for alias in node.names
                ]
            case ast.Call(args=[ast.Constant(str(name))]) if ast.unparse(node.func).endswith("import_module"):
                names.append((name, 0))
            case ast.Assign(targets=[ast.Name("__all__")], value=ast.List(items) | ast.Tuple(items)):
                names += [(str(item.value), 1) for item in items if isinstance(item, ast.Constant)]
    return names


def _package(name: str, file: Path) -> str:
    return name if name != MAIN and file.name == "__init__.py" else name.rpartition(".")[0]


def _absolute(name: str, level: int, package: str) -> str | None:
    """None for a relative import that leaves the plug-in's folder."""
    parents = package.split(".") if package and level else []
    if level > len(parents) + 1:
        return None
    return ".".join(filter(None, [*parents[: len(parents) + 1 - level], name]))


def _is_library(name: str, folder: Path) -> bool:
    top = name.partition(".")[0]
    return top in _NEVER_HIDDEN or (top == "predictor" and folder == INSTALLATION)


def _chain(name: str, folder: Path) -> dict[str, Path]:
    """The modules that importing this name runs. A plain folder counts only on the way to a file."""
    chain = {}
    for prefix in accumulate(name.split("."), "{}.{}".format):
        place = folder.joinpath(*prefix.split("."))
        choices = (place / "__init__.py", Path(f"{place}.py"))
        chain[prefix] = next((file for file in choices if prefix.isprintable() and file.is_file()), place)
    while chain and next(reversed(chain.values())).suffix != ".py":
        chain.popitem()
    return chain


class PrivateModules(MetaPathFinder, Loader):
    """Answers the `import` statements of a plug-in and its modules, from source and never a cache."""

    def __init__(self, files: Mapping[str, Path]) -> None:
        self._files = files
        self._loaded: dict[Path, ModuleType] = {}
        self._lent: list[str] = []

    def load(self, name: str) -> ModuleType:
        if name not in self._files:
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        file, (package, _, child) = self._files[name], name.rpartition(".")
        parent = self.load(package) if name else None
        if file not in self._loaded:
            source = file.read_bytes() if file.is_file() else b""
            # Dataclasses and Numba's cache look a module up by name, so the name follows from the content.
            module = ModuleType(f"twin_plugin_{hashlib.sha256(source).hexdigest()[:16]}")
            self._loaded[file] = sys.modules[module.__name__] = module
            module.__file__, module.__package__ = str(file), _package(name, file)
            vars(module)["__builtins__"] = vars(builtins) | {"__import__": self._import}
            if file.is_dir() or module.__package__ == name:
                module.__path__ = []
            try:
                exec(compile(source, str(file), "exec", dont_inherit=True), vars(module))
            except BaseException:
                del self._loaded[file]
                raise
            if parent:
                setattr(parent, child, module)
        return self._loaded[file]

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> ModuleType:
        top = name.partition(".")[0]
        # Compiled code passes an empty list, and then looks in `sys.modules`.
        if not level and (top not in self._files or top in _NEVER_HIDDEN or fromlist == []):
            return builtins.__import__(name, globals, locals, fromlist)
        absolute = _absolute(name, level, globals["__package__"] if level else "")
        if absolute is None:
            raise ImportError("a relative import cannot leave the plug-in's folder")
        module = self.load(absolute)
        for item in getattr(module, "__all__", ()) if fromlist == ("*",) else fromlist or ():
            inner = f"{absolute}.{item}".lstrip(".")
            if inner in self._files and not hasattr(module, item):
                setattr(module, item, self.load(inner))
        return module if fromlist else self.load(top)

    @contextmanager
    def lent(self) -> Iterator[None]:
        """Meanwhile libraries find the modules too, after all others, as `torch.load` must for a model."""
        with _building:
            sys.meta_path.append(self)
            try:
                yield
            finally:
                sys.meta_path.remove(self)
                while self._lent:
                    sys.modules.pop(self._lent.pop(), None)

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in self._files else None

    def exec_module(self, module: ModuleType) -> None:
        self._lent.append(module.__name__)
        sys.modules[module.__name__] = self.load(module.__name__)
