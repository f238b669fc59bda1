"""Pedigrees, and PLINK's PED files that hold them."""

import graphlib
from collections.abc import Iterator
from typing import Literal, NamedTuple

from seal_py.core.errors import InputError
from seal_py.formats.tables import key_of, read_text

Sex = Literal["male", "female"]

_SEXES: dict[str, Sex] = {
    **dict.fromkeys(["1", "1.0", "m", "male"], "male"),
    **dict.fromkeys(["2", "2.0", "f", "female"], "female"),
}
_NOBODY = ("", "0", "0.0", ".", "-", "-9", "na", "n/a", "none", "unknown")
_HEADINGS = {
    "family": "fid fam family familyid pedigree kindredid",
    "name": "iid id individual individualid sample sampleid person name",
    "father": "pat pid father fatherid paternal paternalid dad",
    "mother": "mat mid mother motherid maternal maternalid mom mum",
    "sex": "sex gender",
}
_COLUMNS = {key: column for column, keys in _HEADINGS.items() for key in keys.split()}


class Person(NamedTuple):
    name: str
    family: str = "0"
    father: str | None = None
    mother: str | None = None
    sex: Sex | None = None


Pedigree = dict[str, Person]


def read_pedigree(url: str) -> Pedigree:
    """Each row has a family, a person, a father, a mother and a sex, or a header says which."""
    rows = list(_rows(url))
    columns, least = list(_HEADINGS), 4
    for index, (_, cells) in enumerate(rows):
        named = [_COLUMNS.get(key_of(cell.lstrip("#")), "") for cell in cells]
        if {"name", "father", "mother"} <= set(named):
            rows, columns, least = rows[index + 1 :], named, 1
            break
    people: Pedigree = {}
    for number, cells in rows:
        if cells[0].startswith("#"):
            continue
        given = dict(zip(columns, cells, strict=False))
        if not given.get("name") or len(cells) < least:
            raise InputError(
                f"{url}, line {number:,}: a PED's columns are family, person, father, mother and "
                "sex, with 0 for one who is not known. Start any other line with #."
            )
        father, mother = (
            None if (cell := given.get(role, "")).lower() in _NOBODY else cell
            for role in ("father", "mother")
        )
        sex = _SEXES.get(given.get("sex", "").lower())
        person = Person(given["name"], given.get("family") or "0", father, mother, sex)
        if people.setdefault(person.name, person) != person:
            raise InputError(
                f"{url}, line {number:,}: {person.name} is listed twice, and the lines differ. "
                "Give each person one line, and a name that no other family has."
            )
    if not people:
        raise InputError(f"{url} lists nobody. Give a PED file, with a line for each person.")
    check_pedigree(people, url)
    return people


def _rows(url: str) -> Iterator[tuple[int, list[str]]]:
    """Tabs part the columns if a line has enough of them, and then a name may hold spaces."""
    for number, line in enumerate(read_text(url).splitlines(), 1):
        separator = next((each for each in "\t,;" if line.count(each) >= 2), None)
        cells = [cell.strip().strip('"') for cell in line.split(separator)]
        if separator == "\t" and len(cells) < 5 <= len(line.split()):
            cells = line.split()
        if any(cells):
            yield number, cells


def check_pedigree(people: Pedigree, source: str) -> None:
    """Refuse one that can't be true. `source` names it in the message."""
    sexes = {name: person.sex for name, person in people.items() if person.sex}
    for child in people.values():
        for role, sex in (("father", _SEXES["male"]), ("mother", _SEXES["female"])):
            if (parent := getattr(child, role)) and sexes.setdefault(parent, sex) != sex:
                raise InputError(
                    f"{source}: {parent} is the {role} of {child.name}, but is {sexes[parent]} "
                    "elsewhere in it. The father comes before the mother, and 1 is male."
                )
    parents = {name: filter(None, (each.father, each.mother)) for name, each in people.items()}
    try:
        graphlib.TopologicalSorter(parents).prepare()
    except graphlib.CycleError as error:
        loop = error.args[1]
        raise InputError(
            f"{source} has a loop: {loop[0]} would be their own ancestor "
            f"({' → '.join(loop[:8])}). Mend their parents."
        ) from None


def pedigree_text(people: Pedigree) -> str:
    codes = {"male": "1", "female": "2", None: "0"}
    return "".join(
        f"{p.family}\t{p.name}\t{p.father or 0}\t{p.mother or 0}\t{codes[p.sex]}\t0\n"
        for p in people.values()
    )
