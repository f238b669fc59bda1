"""The mark in a header which says that the file's qualities are recalibrated.

It is the description (DS) of the @PG line of the job that changed them. Sorting, merging and
marking duplicates keep every @PG line, in Seal as in samtools and Picard.
"""

from dataclasses import replace

from seal_py.formats.alignments.header import Fields, Header

MARK = "Base qualities are recalibrated"
# The fields of an @RG line whose reads came recalibrated from an earlier alignment, and stay so.
GROUP_MARK = {"rq": "recalibrated"}


def marked_recalibrated(header: Header) -> Header:
    """The header with the mark on its last @PG line, which `with_program` has just added."""
    *earlier, own = header.programs
    return replace(header, programs=(*earlier, {**own, "DS": MARK}))


def is_recalibrated(header: Header) -> bool:
    """Whether Seal or GATK's ApplyBQSR has recalibrated any of the file's reads."""
    return any(map(_recalibrates, header.programs))


def is_marked_group(group: Fields) -> bool:
    return GROUP_MARK.keys() <= group.keys()


def _recalibrates(program: Fields) -> bool:
    if program.get("DS") == MARK or program["ID"].startswith("GATK ApplyBQSR"):
        return True
    if program.get("PN") != "seal" or not program.get("VN", "").startswith(("0.1.", "0.2.")):
        return False
    # Those releases left no mark.
    words = [word.partition("=")[0] for word in program.get("CL", "").split()]
    if "seqal" in words[:2]:
        return "--known-sites" in words
    return words[1:3] == ["recab", "apply"]
