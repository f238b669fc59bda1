import gzip
from collections import Counter
from pathlib import Path

from tests.cluster.clusters import Cluster, running
from tests.script.jobs import EXAMPLES, output, random_text, write


def test_jobs_chain_through_the_store_and_outlive_a_worker(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))  # A killed worker leaves its task's folder.
    text = random_text(6000)
    write("in.gz", gzip.compress(text.encode()))
    # Kills the worker that runs it, once.
    Path(write("fatal.sh", '#!/bin/sh\nmkdir "$mark" && kill -9 "$1"\ncat')).chmod(0o755)
    with running(Cluster(tmp_path), 2) as cluster:
        inputs = [write("in.txt", text), "in.gz", "-"]
        cluster.seal("script", EXAMPLES / "word_count.py", *inputs, "seal://counts", input=text)
        flags = ["--mapper=cat", "--reducer=./fatal.sh $PPID", f"-Dmark={tmp_path}/killed"]
        cluster.seal("stream", *flags, "seal://counts", "out")
        assert sorted(worker.poll() or 0 for worker in cluster.workers.values()) == [-9, 0]
    assert output() == "".join(f"{w}\t{3 * n}\n" for w, n in sorted(Counter(text.split()).items()))
