"""The list of suites: each module in `suites` that has a `run`, described by its docstring."""

import ast
from pathlib import Path

HEADLINE = "speed"


def _find_suites() -> dict[str, str]:
    """They are read and not imported, so that `seal bench --help` stays quick."""
    found = {}
    paths = Path(__file__).with_name("suites").glob("*.py")
    for path in sorted(paths, key=lambda path: (path.stem != HEADLINE, path.stem)):
        module = ast.parse(path.read_bytes())
        if any(isinstance(each, ast.FunctionDef) and each.name == "run" for each in module.body):
            found[path.stem] = (ast.get_docstring(module) or "").partition("\n")[0]
    return found


SUITES = _find_suites()
