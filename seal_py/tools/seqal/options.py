"""What a user may choose about alignment.

A new option is a field here, and a member of `aligner_options` in `native/aligner.h` and
`_native.pyx`. Everything between passes the whole value on.
"""

from dataclasses import dataclass

from seal_py.core.declarations import Options, option


@dataclass(frozen=True)
class AlignerOptions(Options):
    soft_clip_supplementary: bool = option(
        False, "Keep all bases in supplementary records, as bwa mem -Y does."
    )
    split_as_secondary: bool = option(
        False, "Flag a split read's shorter parts as secondary, as bwa mem -M does."
    )
