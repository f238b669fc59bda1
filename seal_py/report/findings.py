"""What can be wrong with a sample."""

from collections.abc import Sequence
from typing import NamedTuple

# A missed threshold weighs from 0 to 1, by how far it is missed. These are worse, or less bad.
WRONG_PERSON, MIXED, STARVED, UNCHECKED = 4, 3, 2, 0
MOST_NAMES = 3


class Finding(NamedTuple):
    code: str
    """The reason's name for programs, whatever its wording. A missed threshold's is its own."""
    column: str
    weight: float
    text: str
    """The reason. If it is empty, a project's own report does not count the finding at all."""
    for_the_centre: str = ""
    """More of the reason, which a project's own report leaves out."""


def some(names: Sequence[str], separator: str = ", ") -> str:
    more = len(names) - MOST_NAMES
    return separator.join(names[:MOST_NAMES]) + f"{separator}and {more:,} more" * (more > 0)
