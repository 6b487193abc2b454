"""Deleted documents leave no trace, in an index's files or in its scores."""

import random

from whoosh import fields

import whoosh_trigram as wt
from aging import on_disk, prose, scores
from support import build_index, simple_schema, stored
from whoosh_trigram.query.view import view_of


def readable(folder):
    """The index's files, and all that its segments hold once decoded."""
    pieces = list(on_disk(folder).values())
    with wt.open_dir(folder).searcher() as searcher:
        for segment in view_of(searcher).snapshot.segments:
            for name in segment.names("values"):
                pieces += segment.values(name)
            for kind in "terms", "forms":
                for name in segment.names(kind):
                    pieces += getattr(segment, kind)(name).read()[0].keys.to_list()
            for name in segment.names("labels"):
                pieces += map(str.encode, segment.labels(name).names)
    return b"\n".join(pieces)


def test_optimize_leaves_no_deleted_text(tmp_path):
    schema, rng = simple_schema(), random.Random(0)
    schema.add("note", fields.TEXT(stored=True, sortable=True, vector=True))
    texts = {str(n): prose(rng, 30) for n in range(300)}
    secret = {"body": "The zqxbodies are here", "note": "zqxnote", "category": ["zqxlabel"]}
    ix = build_index(tmp_path, {"zqxid": secret, **texts}, schema)
    with ix.writer() as writer:
        writer.delete_by_term("id", "zqxid")
    traces = b"zqxbod", b"zqxnote", b"zqxlabel", b"zqxid"
    assert all(map(readable(tmp_path).__contains__, traces))
    ix.optimize()
    assert not any(map(readable(tmp_path).__contains__, traces))
    assert stored(ix).keys() == texts.keys()


def test_an_updated_index_scores_as_a_fresh_one(tmp_path):
    rng = random.Random(0)
    texts = {str(n): prose(rng, rng.randint(3, 60)) for n in range(120)}
    ix = build_index(tmp_path / "old", texts)
    for turn in range(5):
        with ix.writer() as writer:
            writer.merge = turn > 2
            for name in rng.sample(sorted(texts), 12):
                if rng.random() < 0.5:
                    texts[name] = prose(rng, rng.randint(3, 200))
                    writer.update_document(id=name, body=texts[name])
                else:
                    writer.delete_by_term("id", name)
                    del texts[name]
        assert scores(ix) == scores(build_index(tmp_path / "fresh", texts))
