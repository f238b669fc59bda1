"""A seeded state machine: a lab edits its sheet, table, config and inputs, tops up, tidies,
cleans, and kills and reruns.

SEAL_HISTORIES=N tries N seeds, and SEAL_HISTORY_STEPS=N makes each that long.
"""

import csv
import gzip
import os
import random
import shutil
import time
from contextlib import suppress
from pathlib import Path

import pysam
import pytest
import yaml

from seal_py.simulate import Variants
from seal_py.workflow.jobs import all_outputs
from seal_py.workflow.plan import read_record
from seal_py.workflow.records import Records
from seal_py.workflow.status import run_status
from tests.workflow.checksums import check_sums
from tests.workflow.killed_cleaning import clean_until_killed
from tests.workflow.reads import reads_in_alignments, reads_in_fastq
from tests.workflow.runs import (
    add_contig,
    read_groups,
    records,
    sequence,
    write_reads,
    write_reference,
    write_sheet,
    write_table,
)
from tests.workflow.warm import killed_afterwards, seal

SEEDS = range(int(os.environ.get("SEAL_HISTORIES", "3")))
STEPS = int(os.environ.get("SEAL_HISTORY_STEPS", "8"))
ALIGNMENTS = (".bam", ".cram")
NOTES = ("notes.txt", "bam/a.notes", "qc/a.notes", "fastq/mine.fastq.gz", "projects/P/invoice")


class Lab:
    """The first run has a in P and b in Q, the top-up has a, and the table has t in P.

    No edit is aimed at the table's sample z, or at its project Z.
    """

    def __init__(self, folder, seed):
        self.folder, self.out, self.random = folder, folder / "out", random.Random(seed)
        genome = write_reference(folder)
        self.first_reference = shutil.copy(folder / "ref.fa", folder / "first.fasta")
        Variants.random(genome).write_vcf(folder / "sites.vcf")
        indexes = sequence(folder, "run", ("a", "b"), clusters=60, lanes=2).indexes
        self.sheet = [["a", *indexes[0], "P"], ["b", *indexes[1], "Q"]]
        [self.top_up] = sequence(folder, "top-up", ("a",), clusters=30, seed=1).indexes
        self.reads = [write_reads(folder, genome, f"r{n}", 30, seed=n) for n in range(3)]
        self.table = [["t", *self.reads[0], "P"]]
        self.config = {"runs": [{"folder": "run"}], "reference": "ref.fa"}
        self.config["format"] = ("bam", "cram")[seed % 2]
        self.whole_mate, self.cohort, self.has_lost_records = None, "", False
        self.freed_reads, self.freed_texts = set(), set()
        self.finished_reads, self.finished_calls = set(), set()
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
        self.sheet[1][0] = self.sheet[0][0] if self.sheet[1][0] != self.sheet[0][0] else "c"

    def edit_a_project(self):
        self.sheet[1][3] = "R" if self.sheet[1][3] == "Q" else "Q"

    def edit_by_moving_a_sample(self):
        project = self.random.choice([each for each in "PQR" if each != self.table[0][3]])
        for row in self.table:
            row[3] = project

    def edit_by_leaving_a_project_blank(self):
        row = self.random.choice([self.sheet[1], *self.table])
        row[3] = "" if row[3] else "Q"

    def edit_by_reordering_the_sheet(self):
        self.sheet[0][:3], self.sheet[1][:3] = self.sheet[1][:3], self.sheet[0][:3]

    def edit_the_lanes(self):
        self.toggle(self.config["runs"][0], "lanes", [1])

    def edit_by_topping_up(self):
        """Or by taking the top-up out again."""
        had = self.config["runs"][1:]
        self.config["runs"][1:] = [] if had else [{"folder": "top-up"}]
        self.config["drop"] = ["TOP-UP"] if had else []

    def edit_the_tables_rows(self):
        self.table[1:] = [] if self.table[1:] else [[self.random.choice("tu"), *self.reads[1], "P"]]

    def edit_by_swapping_files(self):
        self.mend()
        for first, second in zip(*self.reads[:2], strict=True):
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

    def edit_recalibration(self):
        """Alignments with new qualities can't succeed an only copy."""
        self.toggle(self.config, "known_sites", ["sites.vcf"])
        self.config["keep_qualities"] = "known_sites" in self.config and self.random.random() < 0.5

    def edit_calling(self):
        self.toggle(self.config, "call", self.random.choice(["vcf", "gvcf", "joint"]))

    def edit_calling_to_another_kind(self):
        self.config["call"] = self.random.choice(["vcf", "gvcf", "joint", "joint", "none"])

    def edit_what_is_aligned(self):
        self.toggle(self.config, "per_sample", {"t": {"align": False}})

    def edit_the_tables_cohort(self):
        """That of project P, whichever project its samples are in."""
        self.cohort = "" if self.cohort else "P"

    def edit_thresholds(self):
        self.toggle(self.config, "thresholds", {"min_reads": 10})

    def edit_by_removing_an_output(self):
        files = sorted([*self.out.glob("bam/[!z]*ai"), *self.out.glob("fastq/*/*.gz")])
        for path in self.random.sample(files, min(len(files), 1)):
            path.unlink()

    def edit_by_deleting_the_fastq(self):
        """As the guide allows. The lab's own file there is put back."""
        for folder in (self.out / "fastq", *self.out.glob("projects/*/fastq")):
            shutil.rmtree(folder, ignore_errors=True)
        (self.out / "fastq").mkdir()
        (self.out / "fastq/mine.fastq.gz").write_text("mine")

    def edit_by_renaming_the_results(self):
        self.out = self.out.rename(self.out.with_name(f"{self.out.name}-"))

    def edit_by_losing_the_records(self):
        """After a kill, only the records know of files that the last plan no longer has. Seal
        would leave those as another's, so the lab moves them away."""
        kept, planned = Records(self.out), all_outputs(read_record(self.out)["plan"])
        made = {name for job in kept.jobs() for name in kept.of(job).files}
        for name in (name for name in made - planned if name.startswith(("bam/", "vcf/"))):
            with suppress(FileNotFoundError):
                os.renames(self.out / name, self.out / "superseded/by-hand" / Path(name).name)
        shutil.rmtree(self.out / ".seal", ignore_errors=True)
        self.has_lost_records = True

    def toggle(self, mapping, key, value):
        if mapping.pop(key, None) is None:
            mapping[key] = value

    def mend(self):
        if self.whole_mate:
            (self.folder / "r0_2.fq").write_bytes(self.whole_mate)
        self.whole_mate = None

    def save(self):
        write_sheet(self.folder / "run", self.sheet)
        write_sheet(self.folder / "top-up", [["a", *self.top_up, "P"]])
        rows = [*([*row, self.cohort] for row in self.table), ["z", *self.reads[2], "Z"]]
        columns = ["sample", "fastq_1", "fastq_2", "project", "cohort"]
        write_table(self.folder / "table.csv", rows, columns)

    def command(self, output, **changes):
        config = {**self.config, "samples": "table.csv", **changes}
        (self.folder / "config.yaml").write_text(yaml.safe_dump(config))
        return ["run", "config.yaml", "-o", output, "-t2"]

    def unclear_rows(self):
        """Those without a project, whose name another row has in one."""
        rows = [*self.sheet, *self.table, *[["a", "", "", "P"]] * len(self.config["runs"][1:])]
        return [row for row in rows if not row[3] and any(r[0] == row[0] and r[3] for r in rows)]

    def users_files(self):
        inputs = [*self.folder.glob("*.f[aq]"), *self.folder.glob("*.csv")]
        paths = [*inputs, *(self.out / name for name in NOTES)]
        return {path: (path.read_bytes(), path.stat().st_ctime_ns) for path in paths}

    def check_is_refused(self, complaint, **changes):
        before = as_sent(self.out / "bam"), as_sent(self.out / "projects")
        refusal = seal(*self.command(self.out, **changes), cwd=self.folder, status=1).stderr
        assert complaint in refusal
        assert (as_sent(self.out / "bam"), as_sent(self.out / "projects")) == before

    def run_and_kill(self, jobs, **changes):
        """It is killed once so many of its jobs have begun."""
        before = read_record(self.out)["started"]
        print(f"killed after {jobs} jobs")
        with killed_afterwards(*self.command(self.out, **changes), cwd=self.folder) as process:
            while process.poll() is None:
                started, kept = read_record(self.out)["started"], Records(self.out)
                with suppress(FileNotFoundError):
                    begun = sum(kept.of(job).run == started for job in kept.jobs())
                    if started != before and begun >= jobs:
                        break
                time.sleep(0.1)

    def run(self, output, **changes):
        fails = self.whole_mate and "per_sample" not in self.config
        seal(*self.command(output, **changes), cwd=self.folder, status=int(bool(fails)))

    def clean(self, changes=1_000_000):
        """It is killed after so many changes to the folder."""
        print(f"cleaned, for at most {changes} changes")
        fastq = self.out.glob("fastq*/**/*_001.fastq.gz")
        before = {path: (text_of(path), reads_in_fastq([path])) for path in fastq}
        untouched = self.users_files(), as_sent(self.out / "bam"), as_sent(self.out / "vcf")
        is_killed = clean_until_killed(self.out, changes)
        copies = Records(self.out).only_copies
        held = {name for copy in copies for lane in copy.lanes for name in lane.crc32}
        for path, (text, reads) in before.items():
            self.freed_reads |= set() if path.exists() else reads
            self.freed_texts |= {text} if str(path.relative_to(self.out)) in held else set()
        assert untouched == (
            self.users_files(),
            as_sent(self.out / "bam"),
            as_sent(self.out / "vcf"),
        )
        self.check_nothing_is_lost()
        is_recalibrated = "known_sites" in self.config and not self.config["keep_qualities"]
        if not is_killed and not is_recalibrated and (self.out / "checksums.md5").exists():
            check_sums(self.out)
            left = [path.name for path in self.out.glob("[fp]*/**/*_001.fastq.gz")]
            assert all(name.startswith("Undetermined") for name in left), left

    def delivery(self, output):
        """Each delivered file, with as much of its content as every run must agree on. FASTQ that
        was once cleaned may have been made again, and the order of its reads is lost."""

        def content(path):
            if path.suffix in ALIGNMENTS:
                lines = [read.to_string() for read in records(path, self.first_reference)]
                return sorted(lines) if self.freed_texts else lines, read_groups(path)
            if path.suffix == ".gz":
                return [line for line in text_of(path).split(b"\n") if line[:2] != b"##"]
            if path.name in ("samples.csv", "pairs.csv"):
                rows = list(csv.DictReader(path.read_text().splitlines()))
                return [row | {"fastq": ""} for row in rows] if self.freed_texts else rows
            return None

        check_sums(output)
        samples = read_record(output)["plan"].samples.values()
        for calls in output.glob("projects/*/vcf/*.vcf.gz"):
            own = {each.identity.name for each in samples if each.project == calls.parents[1].name}
            assert set(pysam.VariantFile(calls).header.samples) <= own
        paths = {str(path.relative_to(output)): path for path in output.rglob("*")}
        left_out = (".", "logs/", "superseded/", "only-copies/", *NOTES)
        return {
            name: content(path)
            for name, path in paths.items()
            if path.is_file() and not name.startswith(left_out)
            if not name.endswith(".vcf.gz.job.json")  # Only calls that were added later have one.
            if not (name.endswith(".fastq.gz") and text_of(path) in self.freed_texts)
        }

    def check_is_as_fresh(self):
        ours, fresh = self.delivery(self.out), self.fresh_delivery()
        assert sorted(ours) == sorted(fresh)
        for name, content in ours.items():
            assert content == fresh[name], name

    def fresh_delivery(self):
        """Samples that kept their calls, though `call` is left out, are called here too."""
        by_sample = {name: dict(own) for name, own in self.config.get("per_sample", {}).items()}
        if "call" not in self.config:
            samples = read_record(self.out)["plan"].samples.values()
            for sample in (sample for sample in samples if sample.call):
                by_sample.setdefault(sample.identity.name, {})["call"] = sample.call
        shutil.rmtree(self.folder / "fresh", ignore_errors=True)
        self.run("fresh", per_sample=by_sample)
        return self.delivery(self.folder / "fresh")

    def check_nothing_is_lost(self):
        """The reads of each BAM that was ever finished are in one still, and so for calls. Each
        read whose FASTQ was freed is in an only copy, with the sequencer's qualities."""

        def reads(path):
            return frozenset(read[:3] for read in reads_in_alignments(path, self.first_reference))

        copies = (self.out / copy.alignments for copy in Records(self.out).only_copies)
        held = (reads_in_alignments(path, self.first_reference) for path in copies)
        assert not self.freed_reads.difference(*held)
        folders = ("bam", "vcf", "superseded/*", "only-copies")
        paths = [path for folder in folders for path in self.out.glob(f"{folder}/*")]
        present = [reads(path) for path in paths if path.suffix in ALIGNMENTS]
        assert all(any(each <= other for other in present) for each in self.finished_reads)
        assert self.finished_calls <= {path.name for path in paths}
        status = run_status(self.out)
        done = [each for each in status.samples if each.state == "done"]
        self.finished_reads |= {reads(each.alignments) for each in done if each.alignments}
        self.finished_calls |= {each.variants.name for each in done if each.variants}
        self.finished_calls |= {e.variants.name for e in status.groups if e.state == "done"}

    def what_z_depends_on(self):
        keys = ("duplicates", "call", "thresholds", "known_sites", "keep_qualities")
        return [self.config.get(key) for key in keys], (self.folder / "ref.fa").read_bytes()


def as_sent(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder): path.read_bytes() for path in files}


def text_of(path):
    return gzip.decompress(path.read_bytes())


@pytest.mark.parametrize("seed", SEEDS)
def test_the_delivery_is_that_of_a_fresh_run_or_withheld_and_nothing_is_lost(tmp_path, seed):
    lab = Lab(tmp_path, seed)
    lab.save()
    lab.run("out")
    lab.check_nothing_is_lost()
    for step in range(STEPS):
        print(f"step {step}")
        if (chance := lab.random.random()) < 0.5:
            lab.clean(*[lab.random.randrange(30)] * (chance < 0.2))
        lab.has_lost_records = False
        settings, sent = lab.what_z_depends_on(), as_sent(lab.out / "projects/Z")
        was_delivered = (lab.out / "checksums.md5").exists()
        lab.mend()
        for _ in range(lab.random.choice((2, 3))):
            lab.edit()
        if unclear := lab.unclear_rows():
            lab.save()
            lab.check_is_refused("has no project here")
            for row in unclear:
                row[3] = "Q"
        lab.save()
        if lab.random.random() < 0.25 and not lab.freed_texts:  # A cleaned run stays an input.
            lab.check_is_refused("_ARUN, which is not among", runs=["top-up"])
        untouched = lab.users_files()
        if is_killed := lab.random.random() < 0.4 and step < STEPS - 1:
            lab.run_and_kill(lab.random.randrange(4))
        else:
            lab.run(lab.out)
        if (lab.out / "checksums.md5").exists():
            lab.check_is_as_fresh()
        else:
            assert is_killed or lab.whole_mate
            check_sums(lab.out)
        if was_delivered and not lab.has_lost_records and settings == lab.what_z_depends_on():
            assert as_sent(lab.out / "projects/Z") == sent
        assert lab.users_files() == untouched
        lab.check_nothing_is_lost()


def test_a_cleaned_sample_outlasts_kills_and_lost_records_and_is_topped_up_and_called(tmp_path):
    """The steps that matter most, in one history that no seed need chance upon."""
    lab = Lab(tmp_path, seed=1)
    lab.save()
    lab.run("out")
    lab.clean(changes=14)
    lab.clean()
    [first_copy] = lab.out.glob("only-copies/a.*.cram")
    lab.edit_by_topping_up()
    (tmp_path / "run").rename(tmp_path / "archived")
    lab.run_and_kill(jobs=2, runs=["top-up"])
    lab.check_nothing_is_lost()
    lab.edit_by_losing_the_records()
    lab.run(lab.out, runs=["top-up"])
    lab.clean(changes=3)
    assert first_copy.exists()
    lab.clean()
    assert not first_copy.exists()

    aligned = (lab.out / "bam/a.cram").stat().st_ino
    lab.config["call"] = "vcf"
    lab.run_and_kill(jobs=1, runs=["top-up"])
    lab.run(lab.out, runs=["top-up"])
    lab.check_nothing_is_lost()
    assert (lab.out / "bam/a.cram").stat().st_ino == aligned
    (tmp_path / "archived").rename(tmp_path / "run")
    lab.run(lab.out)
    lab.check_is_as_fresh()
