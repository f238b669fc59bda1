"""The C libraries inside other packages' wheels, for compiled code to call.

Those wheels ship no headers, and their Python functions would take the GIL for every block. Their
versions are bounded in pyproject.toml, as they don't promise to export these symbols.
"""

import ctypes
from importlib.util import find_spec


def address_in(module: str, function: str) -> int:
    """The address of a function that an extension module's file exports."""
    spec = find_spec(module)
    if not spec:
        raise ModuleNotFoundError(f"No module named {module!r}", name=module)
    return ctypes.cast(ctypes.CDLL(spec.origin)[function], ctypes.c_void_p).value or 0
