"""The modules beside a script that it imports, which travel with it."""

import ast
from collections.abc import Iterator
from importlib.machinery import all_suffixes
from pathlib import Path

from seal_py.core import storage


def imported_neighbours(script: str) -> dict[str, str]:
    """The modules' paths, by their names in the script's folder.

    `modulefinder` would take a module with a syntax error for an absent one, and fails on a
    package that has no `__init__.py`.
    """
    if not storage.is_local(script) or not Path(script).is_file():
        return {}
    folder = Path(script).parent
    found, unread = {}, [Path(script)]
    while unread:
        for module in _imported_by(unread.pop(), folder):
            for path in _files_of(module, folder):
                if (name := str(path.relative_to(folder))) not in found:
                    found[name] = str(path)
                    unread += [path] if path.suffix == ".py" else []
    return found


def _imported_by(path: Path, folder: Path) -> Iterator[list[str]]:
    """Each dotted name, in its parts. The last may be that of a module, or of something in one."""
    try:
        tree = ast.parse(path.read_bytes())
    except (SyntaxError, ValueError):
        return  # Python explains it better, when the job loads.
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = path.relative_to(folder).parts[: -node.level]
            module = node.module.split(".") if node.module else []
            yield from ([*package, *module, alias.name] for alias in node.names)


def _files_of(module: list[str], folder: Path) -> Iterator[Path]:
    """The files of a module, and of the packages above it."""
    for name in module:
        candidates = [folder / f"{name}{suffix}" for suffix in all_suffixes()]
        folder /= name
        yield from filter(Path.is_file, [*candidates, folder / "__init__.py"])
