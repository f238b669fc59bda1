import os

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


@pytest.fixture(autouse=True, scope="session")
def private_environment(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SEAL_CACHE", str(tmp_path_factory.mktemp("cache")))
        # Without it, samtools would ask a public server for a CRAM's reference.
        patch.setenv("REF_PATH", os.devnull)
        patch.delenv("SEAL_CLUSTER", raising=False)
        yield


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
