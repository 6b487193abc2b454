from functools import cache
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import HealthCheck, settings

import trigram_index as ti
import whoosh_trigram as wt
from folders import index, write
from support import SAMPLES, labelled_samples
from trigram_index.embeddings import encoder

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def own_temporary_folder(tmp_path_factory):
    """Whoosh's RamStorage works in one fixed folder there, which parallel workers would share."""
    with mock.patch("tempfile.tempdir", str(tmp_path_factory.mktemp("t"))):
        yield


@pytest.fixture(scope="session", autouse=True)
def vectors_made_once():
    """Reducing a pretrained model's vectors takes seconds, and many tests train with them."""
    made = cache(encoder.pretrained_vectors)

    def pretrained_vectors(source=encoder.DEFAULT_MODEL):
        return made(encoder.model_files(source)[0].parent)

    with (
        mock.patch.object(encoder, "pretrained_vectors", pretrained_vectors),
        mock.patch("trigram_index.classifiers.model.pretrained_vectors", pretrained_vectors),
    ):
        yield


@pytest.fixture(scope="session")
def model():
    return ti.CategoryModel.train(*labelled_samples())


@pytest.fixture(scope="session")
def rules():
    return ti.Rules.load(SAMPLES / "rules.toml")


@pytest.fixture(scope="session")
def mail():
    return list(ti.read_documents(SAMPLES / "mail"))


@pytest.fixture
def files(tmp_path, monkeypatch):
    """A folder of three files, indexed into ``ix`` in the working directory."""
    monkeypatch.chdir(tmp_path)
    write({f"docs/{name}": f"The houses of {name}" for name in ("a.txt", "b.txt", "sub/c.html")})
    assert index("docs") == {"added": 3}
    return Path("docs")


@pytest.fixture(scope="session")
def cross_index(tmp_path_factory):
    """The folder of the sample mail's index, with search across languages. Only read it."""
    folder = tmp_path_factory.mktemp("cross") / "ix"
    wt.index_sources(folder, SAMPLES / "mail", cross_language=True)
    return folder
