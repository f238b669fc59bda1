"""Plain gzip, read by many tasks at once.

A deflate block may start at any bit, and may copy from the 32 KB of text before it: its window.

1. `survey`: a task guesses the first block in its range of bytes, and inflates from there with
   stand-ins for the window. It returns where it ended, and its last window, stand-ins and all.
2. `link`: the plan fills in each window from the one before. A guess counts only if the range
   before it ended on that very bit.
3. `Range.pieces`: a task inflates its range again, now to text. Each piece's start and window are
   a point from which `inflate_between` can read.
4. `check_members`: the ranges' checksums are combined, and compared with the trailers.

Whatever does not add up is `Unsplittable`. Reading such a file in order then gives its text, or
says what is wrong with it.
"""

from seal_py.formats.gzip_ranges.members import Members, check_members
from seal_py.formats.gzip_ranges.reading import Range, Unsplittable, inflate_between, pack_window
from seal_py.formats.gzip_ranges.surveying import Survey, link, survey

__all__ = [
    "Members",
    "Range",
    "Survey",
    "Unsplittable",
    "check_members",
    "inflate_between",
    "link",
    "pack_window",
    "survey",
]
