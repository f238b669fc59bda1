"""What a user may choose about alignment.

A new option is a field here, a flag in `cli/aligner.py`, and a member of `aligner_options` in
`native/aligner.h` and `_native.pyx`. Everything between passes the whole value on.
"""

from dataclasses import asdict, dataclass

from seal_py.core.errors import UsageError


@dataclass(frozen=True)
class AlignerOptions:
    """Each field is the flag of the same name, and a key of a run's config."""

    soft_clip_supplementary: bool = False
    """Supplementary records keep all their bases, as with bwa mem's -Y."""
    split_as_secondary: bool = False
    """The shorter parts of a split read are flagged secondary, as with bwa mem's -M."""

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            if not isinstance(value, bool):
                raise UsageError(f"{name} must be true or false, not {value!r}.")

    def flags(self) -> list[str]:
        """The words that ask `seal seqal` for these options."""
        return [f"--{name.replace('_', '-')}" for name, value in asdict(self).items() if value]
