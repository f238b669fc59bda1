"""Writing the Mapper and Reducer boxes as the files of a job, in the current folder.

Each box is a file of its own, so that a traceback's line numbers are the box's.
"""

import ast
import re
from contextlib import suppress
from pathlib import Path

from seal_py.core.errors import InputError
from seal_py.web.store import JobSpec

ROLES = ("mapper", "reducer", "combiner", "partitioner", "sort_key")
SCRIPT = "job.py"
_JOINING = f"""\
import mapper, reducer
from seal_py.web.groups import list_group

boxes = vars(mapper), vars(reducer)
del mapper, reducer
globals().update(
    (role, box[role]) for box in boxes for role in {ROLES} if callable(box.get(role))
)
"""


def write_python(spec: JobSpec) -> None:
    first, second = _definitions(spec.mapper), _definitions(spec.reducer)
    for role in ROLES:
        if role in first and role in second and first[role] != second[role]:
            raise InputError(
                f"The Mapper box and the Reducer box each define a different {role}. "
                "Remove the one that you do not mean."
            )
    for name, code in ("mapper.py", spec.mapper), ("reducer.py", spec.reducer), (SCRIPT, _JOINING):
        _write(name, code)


def write_shell(spec: JobSpec) -> dict[str, str]:
    """The command for each box that is filled."""
    commands = {}
    for name, code in ("mapper", spec.mapper), ("reducer", spec.reducer):
        if not has_code(code):
            continue
        if start := re.match(r"(\s*)(#!.*)", code):
            # The system looks for `#!` only at the very start. The other lines keep their numbers.
            _write(name, start[2] + "\n" * start[1].count("\n") + code[start.end() :])
            commands[name] = f"./{name}"
        else:
            commands[name] = code
    return commands


def has_reducer(spec: JobSpec) -> bool:
    in_mapper_box = spec.language == "python" and "reducer" in _definitions(spec.mapper)
    return has_code(spec.reducer) or in_mapper_box


def has_code(box: str) -> bool:
    """Whether a box holds more than blank lines and comments."""
    return any(line.strip()[:1] not in ("", "#") for line in box.split("\n"))


def _definitions(code: str) -> dict[str, str]:
    """For each name that a module gives a value, the statement that does so."""
    found: dict[str, str] = {}
    with suppress(SyntaxError, ValueError):  # Python explains it better, when the job loads.
        for statement in ast.parse(code).body:
            found |= dict.fromkeys(_names_set_by(statement), ast.dump(statement))
    return found


def _names_set_by(node: ast.AST) -> list[str]:
    match node:
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
            return [name]
        case ast.Name(id=name, ctx=ast.Store()):
            return [name]
        case ast.ImportFrom(module=module, names=names) if module not in ("mapper", "reducer"):
            return [alias.asname or alias.name for alias in names]
    return [name for child in ast.iter_child_nodes(node) for name in _names_set_by(child)]


def _write(name: str, code: str) -> None:
    path = Path(name)
    # Writing the same again would stop the job from resuming.
    if not path.exists() or path.read_bytes() != code.encode():
        path.touch(0o700)
        path.write_bytes(code.encode())
