"""Which tumours are called against which normals."""

from collections.abc import Iterator

from seal_py.core.errors import InputError
from seal_py.workflow.plan import Plan

# Bytes of a pair's name, so that the longest of its files' names stays under 255.
MAX_PAIR_BYTES = 200


def check_tumours(plan: Plan) -> None:
    asked = [sample for sample in plan.samples.values() if sample.is_somatic]
    if unknown := [sample for sample in asked if not sample.status]:
        raise InputError(
            f"{unknown[0].identity.name} has no status, which somatic calls need. Give each "
            "sample's in a table's column or in the config: normal or tumour, or sarek's 0 or 1."
        )
    if asked and not plan.tumours:
        raise InputError(
            "No sample of those with somatic calls is a tumour. Give the tumours the status "
            "tumour, or sarek's 1."
        )
    names: dict[str, list[str]] = {}
    for name, stems in plan.each_tumour():
        samples = [plan.samples[stem] for stem in stems]
        called = " against ".join(each.identity.name for each in samples)
        if names.setdefault(name.casefold(), stems) != stems or len(name.encode()) > MAX_PAIR_BYTES:
            raise InputError(f"The calls of {called} can't be named {name}. Rename one of them.")
        if len({plan.versions[each.reference] for each in samples}) > 1:
            raise InputError(f"{called} can't be called, as they have different references.")


def tumour_notes(plan: Plan) -> Iterator[str]:
    for tumour, *normals in plan.tumours.values():
        if not normals:
            yield (
                f"{plan.samples[tumour].identity.name} has no normal of its individual in its "
                "project, so its somatic calls can't be told from inherited variants."
            )
