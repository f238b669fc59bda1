import pytest

from tests.tools.genotype.people import People


@pytest.fixture
def people(tmp_path):
    return People(tmp_path, ("c", "X", "Y"))
