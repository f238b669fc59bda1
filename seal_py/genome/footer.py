"""The end of a compiled file: JSON that describes what comes before it, and that JSON's size."""

import json
import struct
from typing import Any

import numpy as np

from seal_py.core.batch import Bytes
from seal_py.core.errors import SealError

_MAGIC = b"SEALFOOT"
_TRAILER = struct.Struct("<Q8s")


def footer_bytes(**facts: object) -> bytes:
    text = json.dumps(facts).encode()
    return text + _TRAILER.pack(len(text), _MAGIC)


def map_compiled(path: str) -> tuple[Bytes, dict[str, Any]]:
    """The whole file, mapped read-only, and its footer's facts."""
    try:
        data = np.asarray(np.memmap(path, np.uint8, "r"))
        size, magic = _TRAILER.unpack(data[-_TRAILER.size :].tobytes())
        if magic != _MAGIC:
            raise ValueError("it has the wrong ending")
        return data, json.loads(data[-_TRAILER.size - size : -_TRAILER.size].tobytes())
    except (ValueError, struct.error) as error:
        raise SealError(f"The cached file {path} is damaged ({error}). Remove it.") from None
