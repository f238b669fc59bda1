"""A real run and its rerun, followed in a browser that is never reloaded."""

import csv
import json
import os
import signal
from contextlib import suppress

from playwright.sync_api import expect

from seal_py.simulate import Genome
from seal_py.workflow.plan import RECORD
from tests.script.jobs import write
from tests.support import PROJECT, run
from tests.web.browsing import fits_a_phone
from tests.workflow.runs import killed_afterwards, write_reads, write_reference, write_table
from tests.workflow.warm import seal

COMMAND = ["run", "samples.csv", "-r", "ref.fa", "-o", "day1", "-t", "2"]


def test_the_page_shows_a_runs_verdicts_and_follows_its_rerun(page, home):
    genome = write_reference(home)
    write(home / "cut_1.fq", "@r\nACGT\n+\nIIII\n@s\nAC")
    files = {
        "good": write_reads(home, genome, "good"),
        "empty": [write(home / f"empty_{mate}.fq", "") for mate in (1, 2)],
        "foreign": write_reads(home, Genome.random((30_000,), seed=99), "foreign"),
        "cut": ["cut_1.fq", ""],
    }
    write_table(home / "samples.csv", [(name, *pair) for name, pair in files.items()])
    report = page.get_by_role("link", name="Report")

    def is_running():
        with suppress(FileNotFoundError):
            return json.loads((home / "day1" / RECORD).read_text())["state"] == "running"

    def row(name):
        return page.get_by_role("row").filter(has=page.get_by_role("cell", name=name, exact=True))

    with killed_afterwards(COMMAND, home, is_running) as (process, _):
        page.get_by_role("link", name="day1").click()
        process.wait()
    expect(report).to_be_visible()
    expect(page.locator("h1 .badge")).to_have_text("failed")
    verdicts = {"good": "pass", "empty": "no reads", "foreign": "check", "cut": "failed"}
    for name, verdict in verdicts.items():
        expect(row(name).locator(".badge")).to_have_text(verdict)
    expect(row("foreign")).to_contain_text("mapped", ignore_case=True)
    expect(row("cut")).to_contain_text("cut_1.fq")
    assert fits_a_phone(page)

    tab = page.context.new_page()
    tab.goto(page.url)
    tab.get_by_role("link", name="Report").click()
    assert tab.evaluate("origin") == "null"
    tab.close()

    # As a spreadsheet saves it after sorting.
    table = home / "day1/qc/samples.csv"
    header, *lines = csv.reader(table.read_text().splitlines())
    with table.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, delimiter=";").writerows([header, *sorted(lines, reverse=True)])
    page.reload()
    assert {name: row(name).locator(".badge").inner_text() for name in verdicts} == verdicts

    write_reads(home, genome, "good", seed=1)
    with killed_afterwards(COMMAND, home, is_running) as (process, _):
        os.killpg(process.pid, signal.SIGSTOP)
        expect(page.locator("h1 .badge")).to_have_text("running")
        expect(row("good").locator(".badge")).to_have_text("waiting")
        expect(report).to_be_hidden()
        expect(row("empty").locator(".badge")).to_have_text("no reads")
    expect(page.locator("h1 .badge")).to_have_text("stopped")
    assert row("good").locator(".badge").inner_text() in ("waiting", "stopped")
    assert row("empty").locator(".badge").inner_text() == "no reads"
    page.get_by_role("link", name="Jobs and runs").click()
    expect(page.locator("#runs .no-reads:visible")).to_have_text("1 no reads")  # On the phone.


def test_a_folder_of_0_2_is_shown_and_so_are_the_cohorts_that_a_rerun_adds(page, home):
    (lab := home / "older").mkdir()
    run("tar", "xJf", PROJECT / "tests/workflow/written_by_0.2.tar.xz", "-C", lab)
    page.get_by_role("link", name="older/results").click()
    for name, calls in {"ann": "ann.vcf.gz", "bob": "bob.g.vcf.gz"}.items():
        expect(page.get_by_role("row").filter(has_text=name)).to_contain_text(f"vcf/{calls}")
    expect(page.locator("table .badge")).to_have_text(["check"] * 3)
    expect(page.get_by_role("link", name="Report")).to_be_visible()
    seal("run", "config.yaml", "-o", "results", "--call", "joint", cwd=lab)
    expect(page.get_by_role("row").last).to_contain_text("vcf/Oak.joint.vcf.gz")


def test_a_lost_bam_a_damaged_record_and_a_moved_folder_are_each_named(page, server, home):
    (lab := home / "harmed").mkdir()
    run("tar", "xJf", PROJECT / "tests/workflow/written_by_0.2.tar.xz", "-C", lab)
    write(lab / "other/run.json", "{}")
    (lab / "results/bam/ann.bam").unlink()
    page.goto(f"{server.url}/run?folder={home.name}/harmed/results")
    ann = page.get_by_role("row").filter(has_text="bam/ann.bam has been removed")
    expect(ann.locator(".badge")).to_have_text("missing")

    record = lab / "results" / RECORD
    for damaged in record.read_text().replace('"started"', '"x"'), "{":
        record.write_text(damaged)
        page.reload()
        expect(page.locator("h1 .badge")).to_have_text("unreadable")
        expect(page.get_by_text("run.json is damaged")).to_be_visible()
    listed = server.send("/").text
    assert ("harmed/results" in listed, "harmed/other" in listed) == (True, False)

    (lab / "results").rename(lab / "moved")
    expect(page.locator("#offline")).to_contain_text("may have been moved")
