import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from whoosh import fields, index

import trigram_index as ti
import whoosh_trigram as wt
from misleading import MODEL
from support import hub_failure
from trigram_app.output import encoder_hint
from trigram_index.embeddings.encoder import Encoder
from trigram_index.engine.lexicon import Lexicon
from whoosh_trigram import settings
from whoosh_trigram.query.view import view_of
from whoosh_trigram.reclassification.bags import read_documents

TEXTS = ["Mein Pass ist abgelaufen", "Das Orchester spielt heute", "Ich brauche ein Visum"]


@pytest.fixture(scope="module")
def model():
    if hub_failure():
        pytest.skip(hub_failure())
    return ti.train_model(
        descriptions={"visa": "visa passport", "music": "music concert"}, encoder=True
    )


def read_encodings(view, numbers, dimensions):
    parts = read_documents(view, dimensions, Lexicon.read, numbers, "en")
    return np.concatenate([one.encodings for one in parts])


@pytest.fixture
def ix(model, tmp_path, monkeypatch):
    schema = fields.Schema(id=fields.ID(stored=True, unique=True), body=wt.TaggedText())
    made = wt.create_in(tmp_path, schema, model=model)
    monkeypatch.setattr(Encoder, "pretrained", None)  # From here on, only the index's copy serves.
    monkeypatch.setattr(settings, "_taggers", {})
    return made


def add(ix, numbers, **options):
    with ix.writer(**options) as writer:
        writer.merge = False
        for number in numbers:
            writer.add_document(id=str(number), body=TEXTS[number], language="de")


def assert_vectors(ix, model, numbers):
    with wt.open_dir(ix.storage.folder).searcher() as searcher:
        stored = list(searcher.all_stored_fields())
        found = read_encodings(
            view_of(searcher), np.arange(len(stored)), model.text_encoder.dimensions
        )
    assert sorted(int(one["id"]) for one in stored) == numbers
    assert not any("tag_encoding" in one for one in stored)
    wanted = model.text_encoder.encode(
        [TEXTS[int(one["id"])] for one in stored], ["de"] * len(stored)
    )
    assert np.abs(found.astype(int) - wanted).max() < 16 < np.abs(found).max(axis=1).min()


def test_vectors_survive_merges_and_serve_reclassification(ix, model, monkeypatch):
    add(ix, [0])
    add(ix, [1, 2], procs=2)
    assert_vectors(ix, model, [0, 1, 2])
    ix.optimize()
    assert_vectors(ix, model, [0, 1, 2])
    index.open_dir(ix.storage.folder).writer().commit(optimize=True)
    assert_vectors(ix, model, [0, 1, 2])
    writer = ix.writer()
    writer.delete_by_term("id", "1")
    writer.commit(purge=True)
    assert_vectors(ix, model, [0, 2])
    monkeypatch.setattr(Encoder, "encode", None)
    with ThreadPoolExecutor(1) as executor:
        assert len(wt.reclassify(ix, executor=executor).decisions) == 2


def test_one_copy_stays_while_the_model_does(ix, model, tmp_path):
    assert len(list(tmp_path.glob("*-encoder-*"))) == 1
    sent = pickle.dumps(settings.Recipe.of(ix.storage, ix.schema))
    assert len(sent) < len(model.packed) + 10_000
    with ix.writer() as writer:  # Format 3 shared it with search across languages.
        name = writer.schema.settings[settings.MODEL_ENCODER]
        writer.schema.settings["cross_language"] = {"encoder": name, "parts": []}
    add(ix, [0])
    assert wt.check(tmp_path) == 1
    with ix.writer() as writer:
        writer.configure(model=None)
    assert not list(tmp_path.glob("*-encoder-*"))


def test_a_cluster_is_sent_the_encoder(ix, model):
    distributed = pytest.importorskip("distributed")
    with distributed.Client(processes=False, n_workers=1, dashboard_address=None) as client:
        add(ix, [0, 1], executor=client.get_executor(pure=False))
    assert_vectors(ix, model, [0, 1])


def test_the_hint_is_for_short_texts_and_no_encoder(model):
    assert "train --encoder" in encoder_hint(MODEL, 60)
    assert encoder_hint(MODEL, 2000) is encoder_hint(model, 60) is encoder_hint(None, 60) is None
