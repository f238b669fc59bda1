"""`written_by_*.json` hold the files of a web folder of each release, whose server was killed.

The folder has since been moved, and its work folders are left out.
"""

import json
from pathlib import Path

import pytest

from tests.script.jobs import CAT, CAT_COUNTS, write
from tests.web.server import serving


@pytest.mark.parametrize("release", ["0.1", "0.2"])
def test_a_released_folder_opens_whole(tmp_path, release):
    files = json.loads(Path(__file__).with_name(f"written_by_{release}.json").read_text())
    for name, content in files.items():
        write(tmp_path / "seal-web" / name, content)
    records = {
        f"/jobs/{name.partition('/')[0]}": json.loads(content)
        for name, content in files.items()
        if name.endswith("job.json")
    }
    jobs = {record["spec"]["name"]: job for job, record in records.items()}
    assert len(jobs) == 6
    with serving(tmp_path) as server:
        for job, record in records.items():
            assert f'href="{job}"' in server.send("/").text
            assert server.send(job).status == server.send(f"{job}/edit").status == 200
            cut_off = record["state"] in ("queued", "running")
            assert server.record(job) == record | ({"state": "interrupted"} if cut_off else {})
        assert server.output(jobs["Pasted"]) == CAT_COUNTS
        assert CAT in server.send(f"{jobs['Pasted']}/edit").text
        assert "map output records" in server.send(jobs["Pasted"]).text
        assert server.output(jobs["Uploaded"]) == "a\t1\nb\t2\n"
        assert "tag=x" in server.send(f"{jobs['Uploaded']}/edit").text
        assert "ZeroDivisionError" in server.send(jobs["Failed"]).text
        for name in "Borrower", "Chained":
            server.send(f"{jobs[name]}/resume", {})
        assert server.output(jobs["Borrower"]) == "a\t1\nb\t2\n"
        assert server.output(jobs["Chained"]) == "1\t3\n2\t1\ncat\t1\nhat\t1\nin\t1\nthe\t1\n"
