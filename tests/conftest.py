import pytest
from hypothesis import HealthCheck, settings

import trigram_index as ti
from support import SAMPLES, labelled_samples

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def model():
    return ti.CategoryModel.train(*labelled_samples())


@pytest.fixture(scope="session")
def rules():
    return ti.Rules.load(SAMPLES / "rules.toml")


@pytest.fixture(scope="session")
def mail():
    return list(ti.read_documents(SAMPLES / "mail"))
