import os
from fnmatch import fnmatch

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seal",
    derandomize=True,
    deadline=None,
    max_examples=50,
    database=None,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seal")

# `make quick` leaves these out. They start workflows, clusters, browsers, compilers or benchmarks,
# or dozens of commands.
SLOW = [
    *("workflow/*", "test_docs.py", "store/*", "cluster/*", "*bench*", "web/*", "deploy/*"),
    *("test_file_systems.py", "test_limits.py", "test_secrets.py", "test_stress.py"),
    *("cli/test_interruptions.py", "pipeline/test_seqal.py", "pipeline/test_realign.py"),
    *("report/test_page.py", "report/test_people.py"),
    *("script/test_cluster.py", "script/test_python_job.py"),
    *("tools/call/test_same_records.py", "tools/recab/test_shared_cases.py"),
    *("tools/genotype/test_same_records.py", "tools/call/test_panels.py"),
    *(
        "tools/somatic/test_same_records.py",
        "tools/somatic/test_any_cpu.py",
        "pipeline/test_consensus.py",
    ),
    *("tools/seqal/test_indexing.py", "tools/seqal/test_records.py"),
]
collect_ignore_glob = SLOW if os.environ.get("SEAL_QUICK") else []


@pytest.fixture(autouse=True, scope="session")
def private_environment(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SEAL_CACHE", str(tmp_path_factory.mktemp("cache")))
        # Without it, samtools would ask a public server for a CRAM's reference.
        patch.setenv("REF_PATH", os.devnull)
        patch.delenv("SEAL_CLUSTER", raising=False)
        yield


def pytest_collection_modifyitems(items):
    """The slow tests go first, so that the processes end together."""

    def rank(item):
        path = item.nodeid.partition("::")[0].removeprefix("tests/")
        return next((at for at, pattern in enumerate(SLOW) if fnmatch(path, pattern)), len(SLOW))

    items.sort(key=rank)


def pytest_make_parametrize_id(val, argname):
    """Every process must collect the same names, and gzip's bytes hold the time."""
    return argname if isinstance(val, bytes) else None


def pytest_sessionfinish(session):
    """CI installs everything that the tests need, so there a skip is a failure.

    Only a mount may be refused, as a container does.
    """
    if os.environ.get("SEAL_NO_SKIPS") and not hasattr(session.config, "workerinput"):
        skipped = session.config.pluginmanager.get_plugin("terminalreporter").stats.get(
            "skipped", []
        )
        if any("can't mount" not in str(report.longrepr) for report in skipped):
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
