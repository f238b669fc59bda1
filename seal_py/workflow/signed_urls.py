"""URLs with a password or a signature.

Snakemake logs and stores what its rules are given, so the plan holds a masked stand-in for each.
The jobs look the real ones up in a file that only the user can read, and that lasts for one run.
"""

import json
import os
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from seal_py.core.secrets import masked

_FILE = ".seal/urls.json"


def stand_ins(content: object) -> dict[str, str]:
    """For each such URL in JSON `content`. Those that look alike once masked are numbered."""
    found: dict[str, str] = {}
    seen = Counter[str]()
    for text in _texts(content):
        if text not in found and (shown := masked(text)) != text:
            seen[shown] += 1
            found[text] = f"{shown}#{seen[shown]}" if seen[shown] > 1 else shown
    return found


def substituted(content: Any, names: Mapping[str, str]) -> Any:
    if isinstance(content, dict):
        return {names.get(key, key): substituted(item, names) for key, item in content.items()}
    if isinstance(content, list):
        return [substituted(item, names) for item in content]
    return names.get(content, content)


def revealed_word(word: str, secrets: Mapping[str, str]) -> str:
    """A command's argument is a stand-in, or a flag, `=` and one."""
    flag, equals, value = word.partition("=")
    return secrets.get(word) or flag + equals + secrets.get(value, value)


@contextmanager
def lent_to_jobs(output: Path, secrets: Mapping[str, str]) -> Iterator[None]:
    path = output / _FILE
    path.unlink(missing_ok=True)
    try:
        if secrets:
            with open(path, "x", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                json.dump(secrets, file)
        yield
    finally:
        path.unlink(missing_ok=True)


def borrowed(output: Path) -> dict[str, str]:
    path = output / _FILE
    return dict(json.loads(path.read_bytes())) if path.exists() else {}


def _texts(content: object) -> Iterator[str]:
    if isinstance(content, str):
        yield content
    elif isinstance(content, dict):
        yield from _texts([*content, *content.values()])
    elif isinstance(content, list):
        for item in content:
            yield from _texts(item)
