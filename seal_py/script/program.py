"""A user's script, in the process that runs it, and the objects that its functions are given."""

import builtins
import inspect
import operator
import sys
from collections import Counter
from collections.abc import Callable
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_loader
from pathlib import Path
from typing import Any

from seal_py.script.messages import Order

Emit = Callable[[Any, Any], None]


class ScriptError(Exception):
    """The script runs, but is not a job."""


class Writer:
    """The third argument of a mapper, combiner or reducer."""

    emit: Emit

    def __init__(self) -> None:
        self.counters: Counter[str] = Counter()
        self.last_status = ""

    def count(self, name: str, amount: int = 1) -> None:
        self.counters[str(name)] += operator.index(amount)

    def status(self, text: str) -> None:
        self.last_status = str(text)

    def progress(self) -> None:
        """Keeps a Hadoop task alive. Seal's tasks have no time-out, so it has nothing to do."""


class Wmr:
    """WebMapReduce's global, for which keys and values are text."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self.count = writer.count
        self.status = writer.status

    def emit(self, key: object, value: object) -> None:
        self._writer.emit(str(key), str(value))


class Settings(dict[str, str]):
    """The fourth argument: the `-D` settings, with the typed getters of Pydoop's JobConf."""

    def __missing__(self, name: str) -> str:
        raise KeyError(f"{name} is not set. Add -D {name}=VALUE")

    def get_int(self, name: str, default: int | None = None) -> int | None:
        return int(self[name]) if name in self else default

    def get_float(self, name: str, default: float | None = None) -> float | None:
        return float(self[name]) if name in self else default

    def get_bool(self, name: str, default: bool | None = None) -> bool | None:
        if name not in self:
            return default
        if self[name].strip().lower() not in ("true", "false"):
            raise ValueError(f"The setting {name} must be true or false, not {self[name]!r}")
        return self[name].strip().lower() == "true"


class Program:
    """A loaded script. Its functions all take a key, a value or values, and the writer."""

    def __init__(self, order: Order) -> None:
        self.writer = Writer()
        self._settings = Settings(order.settings)
        self._names = self._load(order.script)
        mapper = self._find(order.map_fn)
        self.splits_lines = _arity(mapper) == 2
        """Whether it has WebMapReduce's form, in which a line is a key and a value."""
        self.mapper = self._adapt(mapper)
        self.reducer = self._optional(order.reduce_fn, "reducer")
        self.combiner = self._optional(order.combine_fn, "combiner")
        self.partitioner: Callable[[Any, int], int] | None = self._names.get("partitioner")
        self.sort_key: Callable[[Any], Any] | None = self._names.get("sort_key")

    def _load(self, script: str) -> dict[str, Any]:
        # The module has a name of its own, as a script may well be called `random.py`.
        loader = SourceFileLoader("seal_job", str(Path(script).absolute()))
        spec = spec_from_loader(loader.name, loader)
        assert spec
        module = sys.modules[loader.name] = module_from_spec(spec)
        vars(builtins)["Wmr"] = Wmr(self.writer)
        sys.path.insert(0, str(Path.cwd()))
        sys.argv = [script]
        loader.exec_module(module)
        return vars(module)

    def _find(self, name: str) -> Callable[..., Any]:
        function = self._names.get(name)
        if not callable(function):
            raise ScriptError(f"It has no function called {name}.")
        if inspect.isgeneratorfunction(function) or inspect.iscoroutinefunction(function):
            raise ScriptError(f"Its {name} must be a plain function that calls writer.emit.")
        if _arity(function) not in (2, 3, 4):
            raise ScriptError(f"Its {name} must take (key, value, writer) and, if it likes, conf.")
        return function  # type: ignore[no-any-return]

    def _optional(self, name: str | None, usual: str) -> Callable[[Any, Any, Writer], Any] | None:
        if name is None and self._names.get(usual) is not None:
            name = usual
        return self._adapt(self._find(name)) if name else None

    def _adapt(self, function: Callable[..., Any]) -> Callable[[Any, Any, Writer], Any]:
        settings = self._settings
        if _arity(function) == 2:
            return lambda key, value, _: function(key, value)
        if _arity(function) == 4:
            return lambda key, value, writer: function(key, value, writer, settings)
        return function


def _arity(function: Callable[..., Any]) -> int:
    """The count of arguments to give. A fourth with a default but None is the user's own."""
    parameters = inspect.signature(function).parameters.values()
    if any(each.kind == each.VAR_POSITIONAL for each in parameters):
        return 3
    positional = [each for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]
    wanted = sum(each.default is each.empty for each in positional)
    takes_settings = len(positional) > 3 and positional[3].default is None
    return max(wanted, 4 if takes_settings else min(len(positional), 3))
