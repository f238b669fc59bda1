"""A reducer that lists its groups, for a test. It runs in the job's own process."""

import json
from collections.abc import Iterable
from typing import Any


def list_group(key: object, values: Iterable[object], writer: Any) -> None:
    """Emits the key, with JSON for its `repr` and its values' texts."""
    texts = [each.decode(errors="replace") if type(each) is bytes else str(each) for each in values]
    writer.emit(key, json.dumps([repr(key), texts]))
