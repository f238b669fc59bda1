"""An option is declared once, as a field of a frozen dataclass:

    ploidy: Literal[1, 2] = option(2, "Copies of the genome.")

Its flag, its checks, its key in a run's config and its column in a table all come from that. The
field's type says what it takes: `bool` is a switch, `Literal` a choice, `Location` a file, and a
sequence several values.
"""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cache
from types import UnionType
from typing import Any, Literal, Self, Union, cast, get_args, get_origin

from seal_py.core.errors import UsageError
from seal_py.core.storage import absolute, absolutes


@dataclass(frozen=True)
class Option:
    default: Any
    help: str
    metavar: str = ""
    flags: tuple[str, ...] = ()
    """Its spellings, the one for messages first. By default `--` and the field's name."""
    limits: tuple[float, float] | None = None
    """The least and the most that a number may be."""
    alone: bool = False
    """Only this class's own command takes it, and not those that run it as a step."""
    name: str = ""
    choices: tuple[Any, ...] = ()
    kind: type = str
    """Of one value: `bool`, `int`, `float`, `str`, or `os.PathLike` for a file."""
    repeats: bool = False

    @property
    def is_file(self) -> bool:
        return self.kind is os.PathLike

    def checked(self, value: Any) -> Any:
        """`value`, with files made absolute, and as a tuple if the option repeats."""
        if self.is_file:
            return tuple(absolutes(value)) if self.repeats else absolute(value)
        if self.repeats and isinstance(value, str | int):
            raise UsageError(f"{self.name} must be a list, even of one item.")
        for each in value if self.repeats else [value]:
            if allowed := self._allowed_in_place_of(each):
                raise UsageError(f"{self.flags[0]} must be {allowed}, not {each!r}.")
        return tuple(value) if self.repeats else value

    def _allowed_in_place_of(self, value: Any) -> str | None:
        if self.kind is bool and value not in (True, False):
            return "true or false"
        if self.choices and value not in self.choices:
            return f"{', '.join(map(str, self.choices[:-1]))} or {self.choices[-1]}"
        if self.limits and not self.limits[0] <= value <= self.limits[1]:
            return f"from {self.limits[0]:,} to {self.limits[1]:,}"
        return None


def option(default: Any, help: str, metavar: str = "", **details: Any) -> Any:
    """A dataclass's field. `details` are the other fields of `Option`, down to `alone`."""
    return field(default=default, metadata={Option: Option(default, help, metavar, **details)})


@cache
def declared(options: type) -> dict[str, Option]:
    """The options of a dataclass, by their names."""
    found = {}
    for each in fields(options):
        if given := each.metadata.get(Option):
            flag = f"--{'no-' * (given.default is True)}{each.name.replace('_', '-')}"
            named = replace(given, name=each.name, flags=given.flags or (flag,))
            found[each.name] = _of_type(named, each.type)
    return found


@cache
def offered(*classes: type) -> dict[str, Option]:
    """Those that a command takes which runs these classes' tools. The first of a name wins."""
    found: dict[str, Option] = {}
    for options in classes:
        found |= {n: o for n, o in declared(options).items() if not o.alone and n not in found}
    return found


def _of_type(option: Option, annotation: Any) -> Option:
    origin, inner = get_origin(annotation), get_args(annotation)
    if origin is Literal:
        return replace(option, kind=type(inner[0]), choices=inner)
    if origin in (Sequence, tuple):
        return _of_type(replace(option, repeats=True), inner[0])
    if origin in (Union, UnionType):
        return _of_type(option, [each for each in inner if each is not type(None)][-1])
    return replace(option, kind=origin or annotation)


@dataclass(frozen=True)
class Options:
    """A dataclass of options, which checks each one against its declaration."""

    @classmethod
    def among(cls, flags: Mapping[str, Any]) -> Self:
        """From those of `flags` that this class declares."""
        return cls(**{name: flags[name] for name in cls._declared() if name in flags})

    @classmethod
    def _declared(cls) -> dict[str, Option]:
        return declared(cast(type, cls))

    def __post_init__(self) -> None:
        for name, each in self._declared().items():
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, each.checked(value))

    @property
    def files(self) -> list[str]:
        """The inputs that these options name."""
        names = (name for name, each in self._declared().items() if each.is_file)
        return [url for name in names for url in absolutes(getattr(self, name))]
