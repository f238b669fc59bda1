"""Small inputs for the workflow, and ways to look at what it wrote."""

import csv
import os
import signal
import subprocess
import time
from contextlib import contextmanager, suppress

import psutil
import pysam

from seal_py.simulate import Flowcell, Genome, Library, write_fastq_pairs, write_flowcell
from tests.support import SEAL

# Every run in these tests lies in a folder with this name.
ODD = """it's a "$odd" {one}"""


def write_reference(folder):
    folder.mkdir(parents=True, exist_ok=True)
    genome = Genome.random((30_000,))
    genome.write(folder / "ref.fa")
    return genome


def add_contig(folder, name):
    with (folder / "ref.fa").open("a") as reference:
        reference.write(f">{name}\n{'ACGTTGCA' * 20}\n")
    (folder / "ref.fa.seal").unlink(missing_ok=True)


def write_reads(folder, genome, stem, pairs=600, seed=0):
    names = [f"{stem}_1.fq", f"{stem}_2.fq"]
    write_fastq_pairs(*(folder / name for name in names), genome, pairs, Library(), seed)
    return names


def write_table(path, rows, columns=("sample", "fastq_1", "fastq_2")):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([columns, *rows])
    return path


def sequence(lab, name, samples, **flowcell):
    flowcell = {"tiles": 1, "clusters": 600, "id": name.upper(), **flowcell}
    return write_flowcell(lab / name, write_reference(lab), Flowcell(samples, **flowcell))


def write_sheet(run_folder, rows, columns=("Sample_ID", "Index", "Index2", "Sample_Project")):
    """Other rows in place of the simulated sheet's."""
    sheet = run_folder / "SampleSheet.csv"
    settings = sheet.read_text().partition("Sample_ID")[0]
    sheet.write_text(settings + "".join(",".join(row) + "\n" for row in [columns, *rows]))


def names_in(bam):
    return {read.query_name for read in records(bam)}


def names_of(truth, sample):
    return set(truth.names(truth.reads_of(sample)))


def listed_in(checksums):
    return {line[34:] for line in checksums.read_text().splitlines()}


@contextmanager
def killed_afterwards(command, lab, is_far_enough, env=None):
    """A `seal` command that has got so far, or has ended, and every process in it."""
    process = subprocess.Popen([*SEAL, *command], cwd=lab, env=env, start_new_session=True)
    family = []
    try:
        while process.poll() is None and not is_far_enough():
            time.sleep(0.1)
        with suppress(psutil.NoSuchProcess):
            family += psutil.Process(process.pid).children(recursive=True)
        yield process, family
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        wait_for(family)


def survivors(family):
    def lives(member):
        with suppress(psutil.NoSuchProcess):
            return member.is_running() and member.status() != psutil.STATUS_ZOMBIE

    return [member for member in family if lives(member)]


def wait_for(family):
    while survivors(family):
        time.sleep(0.05)


def records(path, reference=None):
    with pysam.AlignmentFile(path, reference_filename=reference and str(reference)) as file:
        return list(file)


def read_groups(path):
    with pysam.AlignmentFile(path) as file:
        return file.header.to_dict()["RG"]


def verdicts(output):
    with (output / "qc" / "samples.csv").open(newline="") as file:
        return {row["sample"]: row["verdict"] for row in csv.DictReader(file)}


def modified(output):
    """When each file was last written, but for Snakemake's own."""
    files = (path for path in output.rglob("*") if path.is_file())
    return {
        str(path.relative_to(output)): path.stat().st_mtime_ns
        for path in files
        if not {".snakemake", ".seal", "snakemake.log"} & set(path.parts)
    }
