"""Genomes, reads and flowcells with known truth, for the demo, tests and benchmarks."""

from seal_py.simulate.flowcell import Flowcell, FlowcellTruth, write_flowcell
from seal_py.simulate.genome import Genome, Variants
from seal_py.simulate.pairs import Library, write_fastq_pairs
from seal_py.simulate.trio import Trio

__all__ = [
    "Flowcell",
    "FlowcellTruth",
    "Genome",
    "Library",
    "Trio",
    "Variants",
    "write_fastq_pairs",
    "write_flowcell",
]
