"""The demo: a simulated flowcell with a trio, taken through the whole workflow."""

from pathlib import Path

import yaml

from seal_py.core import storage
from seal_py.core.errors import SealError
from seal_py.core.options import JobOptions
from seal_py.core.storage import Location
from seal_py.formats.pedigree import Person, pedigree_text
from seal_py.simulate import Flowcell, FlowcellTruth, Genome, Trio, write_flowcell
from seal_py.workflow.launch import run_workflow
from seal_py.workflow.status import RunStatus

# A mother, a father and their child, whose want of depth gives the report something to say.
FLOWCELL = Flowcell(shares=(0.41, 0.38, 0.21), lanes=2, tiles=2, clusters=15_000, id="DEMOFLOWX")
CONFIG = {
    "version": 1,
    "runs": ["run"],
    "reference": "reference.fa",
    "known_sites": ["known-sites.vcf"],
    "call": "joint",
    "pedigree": "trio.ped",
    "thresholds": {"min_mean_depth": 20},
}
# Written first, and filled last. It says that the folder is ours, and that the inputs are whole.
_MARK = ".seal-demo"


def demo(
    folder: Location = "seal-demo",
    *,
    profile: Location = "local",
    options: JobOptions | None = None,
) -> RunStatus:
    """Simulate into `folder`/input, unless that is done, and run the workflow into `folder`."""
    folder = Path(folder)
    mark = folder / _MARK
    if not mark.exists() and storage.list_names(str(folder)):
        raise SealError(f"{folder} holds other files. Name a new folder for the demo.")
    if not mark.exists() or not mark.read_bytes():
        storage.write_atomically(str(mark), b"")
        simulate_inputs(folder / "input")
        mark.write_text("simulated\n")
    status = run_workflow(folder / "input/config.yaml", folder, profile=profile, options=options)
    assert status is not None
    return status


def simulate_inputs(folder: Path, flowcell: Flowcell = FLOWCELL) -> FlowcellTruth:
    """Write a reference, known sites, a run folder, a pedigree and a config, always the same."""
    folder.mkdir(parents=True, exist_ok=True)
    reference = Genome.random()
    reference.write(folder / "reference.fa")
    trio = Trio.random(reference)
    trio.write_known_sites(folder / "known-sites.vcf")
    mother, father, child = FLOWCELL.samples
    people = Person(mother, "trio"), Person(father, "trio"), Person(child, "trio", father, mother)
    (folder / "trio.ped").write_text(pedigree_text({each.name: each for each in people}))
    (folder / "config.yaml").write_text(yaml.safe_dump(CONFIG, sort_keys=False))
    haplotypes = [each for n in range(len(flowcell.samples)) for each in trio.haplotypes(n % 3)]
    return write_flowcell(folder / "run", reference, flowcell, haplotypes)
