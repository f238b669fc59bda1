"""A seeded state machine: a lab edits its sheet, table, config and inputs, and kills and reruns.

SEAL_HISTORIES=N tries N seeds, and SEAL_HISTORY_STEPS=N makes each that long.
"""

import gzip
import os
import random
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
import yaml

from seal_py.core.errors import InputError
from seal_py.workflow.records import Records
from seal_py.workflow.status import run_status
from tests.cluster.clusters import wait_until
from tests.support import run, seal
from tests.workflow.runs import (
    add_contig,
    killed_afterwards,
    read_groups,
    records,
    sequence,
    write_reads,
    write_reference,
    write_sheet,
    write_table,
)

SEEDS = range(int(os.environ.get("SEAL_HISTORIES", "1")))
STEPS = int(os.environ.get("SEAL_HISTORY_STEPS", "6"))
NOTES = ("notes.txt", "bam/a.notes", "qc/a.notes", "fastq/mine.fastq.gz", "projects/P/invoice")


class Lab:
    def __init__(self, folder, seed):
        self.folder, self.out, self.random = folder, folder / "out", random.Random(seed)
        self.genome = write_reference(folder)
        indexes = sequence(folder, "run", ("a", "b"), clusters=60, lanes=2).indexes
        self.sheet = [["a", *indexes[0], "P"], ["b", *indexes[1], "Q"]]
        self.reads = [write_reads(folder, self.genome, f"r{n}", 30, seed=n) for n in range(2)]
        self.table = [["t", *self.reads[0], "P"]]
        self.config = {"runs": [{"folder": "run"}], "samples": "table.csv", "reference": "ref.fa"}
        self.whole_mate = None
        self.finished_reads = set()
        for name in NOTES:
            (self.out / name).parent.mkdir(parents=True, exist_ok=True)
            (self.out / name).write_text("mine")
        self.edits = []

    def edit(self):
        """Every kind of edit comes once before any comes again."""
        if not self.edits:
            self.edits = [getattr(self, name) for name in dir(self) if name.startswith("edit_")]
            self.random.shuffle(self.edits)
        edit = self.edits.pop()
        print(edit.__name__)
        edit()

    def edit_by_swapping_barcodes(self):
        self.sheet[0][1:3], self.sheet[1][1:3] = self.sheet[1][1:3], self.sheet[0][1:3]

    def edit_by_renaming_to_a_namesake(self):
        self.sheet[1][0] = "a" if self.sheet[1][0] == "b" else "b"

    def edit_a_project(self):
        self.sheet[1][3] = "R" if self.sheet[1][3] == "Q" else "Q"

    def edit_by_reordering_the_sheet(self):
        self.sheet[0][:3], self.sheet[1][:3] = self.sheet[1][:3], self.sheet[0][:3]

    def edit_the_lanes(self):
        self.toggle(self.config["runs"][0], "lanes", [1])

    def edit_the_tables_rows(self):
        self.table[1:] = [] if self.table[1:] else [[self.random.choice("tu"), *self.reads[1], "P"]]

    def edit_by_swapping_files(self):
        self.mend()
        for first, second in zip(*self.reads, strict=True):
            for old, new in [(first, "was"), (second, first), ("was", second)]:
                (self.folder / old).rename(self.folder / new)

    def edit_by_cutting_a_file(self):
        self.mend()
        self.whole_mate = (self.folder / "r0_2.fq").read_bytes()
        (self.folder / "r0_2.fq").write_bytes(self.whole_mate[:1000])

    def edit_the_reference(self):
        add_contig(self.folder, f"decoy{self.random.getrandbits(32)}")

    def edit_duplicates(self):
        self.toggle(self.config, "duplicates", "ignore")

    def edit_calling(self):
        self.toggle(self.config, "call", self.random.choice(["vcf", "gvcf"]))

    def edit_what_is_aligned(self):
        self.toggle(self.config, "per_sample", {"t": {"align": False}})

    def edit_thresholds(self):
        self.toggle(self.config, "thresholds", {"min_reads": 10})

    def edit_by_removing_an_output(self):
        files = sorted([*self.out.glob("bam/*.ba[i]"), *self.out.glob("fastq/*/*.gz")])
        for path in self.random.sample(files, min(len(files), 1)):
            path.unlink()

    def toggle(self, mapping, key, value):
        if mapping.pop(key, None) is None:
            mapping[key] = value

    def mend(self):
        if self.whole_mate:
            (self.folder / "r0_2.fq").write_bytes(self.whole_mate)
        self.whole_mate = None

    def save(self):
        write_sheet(self.folder / "run", self.sheet)
        write_table(
            self.folder / "table.csv", self.table, ["sample", "fastq_1", "fastq_2", "project"]
        )
        (self.folder / "config.yaml").write_text(yaml.safe_dump(self.config))

    def users_files(self):
        inputs = [*self.folder.glob("*.f[aq]"), *self.folder.glob("*.csv")]
        paths = [*inputs, *(self.out / name for name in NOTES)]
        return {path: (path.read_bytes(), path.stat().st_ctime_ns) for path in paths}

    def run_and_kill(self):
        """It is killed once so many of its jobs have begun."""
        before, jobs = run_status(self.out).started, self.random.randrange(4)

        def is_far_enough():
            with suppress(InputError):
                started, kept = run_status(self.out).started, Records(self.out)
                begun = sum(kept.of(job).run == started for job in kept.jobs())
                return started != before and begun >= jobs

        with killed_afterwards(["run", "config.yaml", "-o", "out"], self.folder, is_far_enough):
            pass
        wait_until(lambda: run_status(self.out).state != "running")

    def run(self, output):
        fails = self.whole_mate and "per_sample" not in self.config
        seal("run", "config.yaml", "-o", output, "-t2", cwd=self.folder, status=int(bool(fails)))

    def fresh_delivery(self):
        shutil.rmtree(self.folder / "fresh", ignore_errors=True)
        self.run("fresh")
        return delivery(self.folder / "fresh")

    def check_no_bam_is_lost(self):
        def reads(bam):
            return frozenset(
                (read.query_name, read.get_forward_sequence()) for read in records(bam)
            )

        present = [
            reads(bam)
            for pattern in ("bam", "superseded/*")
            for bam in self.out.glob(f"{pattern}/*.bam")
        ]
        assert all(any(each <= other for other in present) for each in self.finished_reads)
        done = (each.alignments for each in run_status(self.out).samples if each.state == "done")
        self.finished_reads |= {reads(bam) for bam in done if bam}


def delivery(output):
    """Each delivered file, with as much of its content as every run must agree on."""

    def content(path):
        if path.suffix == ".bam":
            return records(path), read_groups(path)
        if path.suffix == ".gz":
            return [
                line
                for line in gzip.decompress(path.read_bytes()).split(b"\n")
                if line[:2] != b"##"
            ]
        return path.read_text() if path.name in ("samples.csv", "pairs.csv") else None

    for checksums in (*output.glob("checksums.md5"), *output.glob("projects/*/checksums.md5")):
        run("md5sum", "--check", checksums.name, cwd=checksums.parent)
    names = (str(path.relative_to(output)) for path in output.rglob("*") if path.is_file())
    left_out = (".", "logs/", "superseded/", *NOTES)
    return {name: content(output / name) for name in names if not name.startswith(left_out)}


@pytest.mark.parametrize("seed", SEEDS)
def test_the_delivery_is_that_of_a_fresh_run_or_withheld_and_nothing_is_lost(tmp_path, seed):
    lab = Lab(tmp_path, seed)
    lab.save()
    lab.run("out")
    lab.check_no_bam_is_lost()
    for step in range(STEPS):
        lab.mend()
        for _ in range(lab.random.choice((2, 3))):
            lab.edit()
        lab.save()
        untouched = lab.users_files()
        if lab.random.random() < 0.5 and step < STEPS - 1:
            lab.run_and_kill()
            if (lab.out / "checksums.md5").exists():
                assert delivery(lab.out) == lab.fresh_delivery()
        else:
            with ThreadPoolExecutor() as pool:
                fresh = pool.submit(lab.fresh_delivery)
                lab.run("out")
            if (tmp_path / "fresh/checksums.md5").exists():
                assert delivery(lab.out) == fresh.result()
            else:
                assert not fresh.exception()
                assert not (lab.out / "checksums.md5").exists()
        assert lab.users_files() == untouched
        lab.check_no_bam_is_lost()
