"""A lasting cluster's own files on NFS, and where there is no flock."""

from contextlib import closing

from seal_py.cluster.launch import cluster_view
from seal_py.core.processes import start_time
from seal_py.store.filesystem import SealFileSystem
from tests.cluster.clusters import Cluster, pids_of, wait_until
from tests.core.jobs import sort_into, sorted_lines
from tests.test_file_systems import disk  # noqa: F401


def test_a_cluster_excludes_others_outlives_a_kill_and_keeps_its_store(disk):  # noqa: F811
    with closing(Cluster(disk)) as cluster:
        cluster.seal("cluster", "start", cluster.head, "--workers", 1)
        assert "already running" in cluster.seal("cluster", "start", cluster.head, status=1).stderr
        second = ["cluster", "worker", cluster.file, "--data-dir", cluster.head / "worker-1"]
        assert "Another worker is using" in cluster.seal(*second, status=1).stderr
        sort_into("seal://out", range(3), cluster=str(cluster.file))
        assert not list(cluster.head.glob("worker-1/work/*"))
        (worker,) = cluster_view(cluster.file).members.values()
        cluster.kill_scheduler()
        wait_until(lambda: start_time(worker.pid) is None)
        cluster.seal("cluster", "start", cluster.head)
        assert SealFileSystem(str(cluster.file)).cat_file("out") == sorted_lines(range(3))
        cluster.seal("cluster", "stop", cluster.file)
        wait_until(lambda: not pids_of(cluster.head))
