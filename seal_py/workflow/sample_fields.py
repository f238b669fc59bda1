"""Values that people type into a table's cell and into the config alike."""

import re
from collections.abc import Mapping
from unicodedata import name as character_name

from seal_py.core.errors import InputError

YES_OR_NO = {
    **dict.fromkeys(["true", "yes", "y", "on", "1"], True),
    **dict.fromkeys(["false", "no", "n", "off", "0"], False),
}
_SEXES = {
    **dict.fromkeys(["female", "f", "xx"], "female"),
    **dict.fromkeys(["male", "m", "xy"], "male"),
    **dict.fromkeys(["unknown", "u", "?", "other", "na"], None),
}
# What people write for a key's choices.
OTHER_WORDS = {
    "assay": {
        **dict.fromkeys(["wgs", "wes", "wxs", "genome", "exome", "capture"], "shotgun"),
        "amplicons": "amplicon",
    },
    "ploidy": {"haploid": "1", "diploid": "2"},
    "status": {
        **dict.fromkeys(["normal", "0", "0.0"], "normal"),
        **dict.fromkeys(["tumour", "tumor", "1", "1.0"], "tumour"),
    },
    "call": dict.fromkeys(["no", "false", "off"], "none"),
    "sex_ploidy": dict.fromkeys(["no", "false"], "off"),
}
_STANDARD_TAGS = "BC|CN|DS|DT|FO|ID|KS|LB|PG|PI|PL|PM|PU|SM"
_FIELD = re.compile(r"([A-Za-z][A-Za-z0-9])[:=] *(.+)")
# A description may have spaces and colons of its own, so a space ends it only before a known tag.
_BEFORE_A_FIELD = re.compile(rf"(?:\\t|\t)+|[;, ]+(?=(?i:{_STANDARD_TAGS})[:=])")


def sex_of(text: str, where: str) -> str | None:
    if text.casefold() not in _SEXES:
        raise InputError(f"{where}: the sex can't be {text!r}. Write female, male or unknown.")
    return _SEXES[text.casefold()]


def yes_or_no(text: str, where: str) -> bool:
    if (answer := YES_OR_NO.get(text.casefold().removesuffix(".0"))) is None:
        raise InputError(f"{where} can't be {text!r}. Write true or false.")
    return answer


def read_group_fields(given: str | Mapping[str, str], where: str) -> dict[str, str]:
    r"""From `PL:DNBSEQ CN:centre`, from an @RG line with tabs or `\t`, or by their tags."""
    if isinstance(given, str):
        texts = [text for text in _BEFORE_A_FIELD.split(given) if text != "@RG"]
    else:
        texts = [f"{tag}:{value}" for tag, value in given.items() if value]
    fields = {}
    for text in texts:
        if not (match := _FIELD.fullmatch(text)):
            raise InputError(
                f"{where}: the read_group has {text!r}, which is not a tag of two letters with "
                "its value. Write it like PL:DNBSEQ CN:centre."
            )
        tag = match[1].upper() if re.fullmatch(_STANDARD_TAGS, match[1].upper()) else match[1]
        if tag in fields:
            raise InputError(f"{where}: the read_group gives {tag} twice. Remove one.")
        refuse_hidden_characters(match[2], f"{where}: the read_group's {tag}")
        fields[tag] = match[2]
    return fields


def refuse_hidden_characters(text: str, what: str) -> None:
    for place, letter in enumerate(text, 1):
        if not letter.isprintable():
            called = character_name(letter, "a tab, a line break or the like").lower()
            raise InputError(
                f"{what}, {text[:200]!r}, has a hidden character at place {place}: "
                f"U+{ord(letter):04X}, {called}. Remove it, or type a plain space."
            )
