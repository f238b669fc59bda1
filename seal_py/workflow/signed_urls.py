"""URLs with a password or a signature.

Snakemake logs and stores what its rules are given, so the plan holds a masked stand-in for each.
The jobs look the real ones up in a file that only the user can read, and that lasts for one run.
"""

import json
import os
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from seal_py.core import storage
from seal_py.core.secrets import masked

_FILE = ".seal/urls.json"


def stand_ins(content: object) -> dict[str, str]:
    """A masked stand-in for each signed URL in `content`. Those that look alike are numbered."""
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


@contextmanager
def private_file(path: Path, content: object) -> Iterator[str]:
    """A JSON file that only this user can read, and that is gone afterwards."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    try:
        with (
            storage.naming(str(path)),
            open(path, "x", encoding="utf-8", opener=partial(os.open, mode=0o600)) as file,
        ):
            json.dump(content, file, ensure_ascii=False)
        yield str(path)
    finally:
        path.unlink(missing_ok=True)


def lent_to_jobs(output: Path, secrets: Mapping[str, str]) -> AbstractContextManager[str]:
    return private_file(output / _FILE, secrets)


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
