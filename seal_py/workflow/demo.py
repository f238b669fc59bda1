"""The demo: a simulated flowcell, taken through the whole workflow."""

from pathlib import Path

import yaml

from seal_py.core import storage
from seal_py.core.errors import SealError
from seal_py.core.options import JobOptions
from seal_py.core.storage import Location
from seal_py.simulate import Flowcell, FlowcellTruth, Genome, Variants, write_flowcell
from seal_py.workflow.launch import run_workflow
from seal_py.workflow.status import RunStatus

# One sample is short of depth, so that the report has something to say.
FLOWCELL = Flowcell(shares=(0.48, 0.42, 0.10), lanes=2, tiles=2, clusters=15_000, id="DEMOFLOWX")
CONFIG = {
    "version": 1,
    "runs": ["run"],
    "reference": "reference.fa",
    "known_sites": ["known-sites.vcf"],
    "call": "vcf",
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
    """Write a reference, known sites, a run folder and a config: the same ones every time."""
    folder.mkdir(parents=True, exist_ok=True)
    reference = Genome.random()
    reference.write(folder / "reference.fa")
    variants = Variants.random(reference)
    variants.write_vcf(folder / "known-sites.vcf")
    (folder / "config.yaml").write_text(yaml.safe_dump(CONFIG, sort_keys=False))
    return write_flowcell(folder / "run", variants.donor(), flowcell)
