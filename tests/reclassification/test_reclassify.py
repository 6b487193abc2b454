import pytest
from whoosh import fields, index, query

import trigram_index as ti
import whoosh_trigram as wt
from misleading import MISLED, MODEL, NAMES, TEXTS
from support import build_index, stored


@pytest.fixture
def ix(tmp_path):
    schema = fields.Schema(
        id=fields.ID(stored=True, unique=True),
        body=wt.TaggedText(),
        size=fields.NUMERIC(sortable=True),
    )
    documents = {
        str(n): {"body": text, "language": "sw", "size": n} for n, text in enumerate(TEXTS)
    }
    documents["mine"] = {"body": TEXTS[0], "language": "sw", "category": "travel"}
    documents["own"] = {"body": TEXTS[0], "language": "en"}
    documents["none"] = {"body": "wimbo ngoma", "language": "sw"}
    rules = ti.Rules({"drums": "ngoma"})
    # In several segments, and with a deleted document.
    ix = build_index(tmp_path, documents, schema, {"limitmb": 0.05}, model=MODEL, rules=rules)
    ix.delete_by_term("id", "59")
    return ix


def categories(ix):
    return {name: own["category"] for name, own in stored(ix).items()}


def all_else(ix):
    with index.open_dir(ix.storage.folder).searcher() as searcher:
        hits = searcher.search(query.Term("body", "safari"), limit=None)
        ordered = searcher.search(query.Every(), sortedby="size", limit=None)
        postings = [
            row
            for row in searcher.reader().iter_postings()
            if row[0] not in ("category", "tag_origin")
        ]
        return [(hit["id"], hit.score) for hit in hits], [hit["id"] for hit in ordered], postings


def test_a_list_is_corrected():
    found, report = ti.reclassify(TEXTS, MODEL, text_languages="sw")
    assert found == NAMES * 30
    assert [move.document for move in report.moves] == list(MISLED)
    assert sum(report.languages["sw"].moves.values()) == len(MISLED)
    assert ti.reclassify([], MODEL)[0] == []


@pytest.mark.parametrize("method", ["learn", "unanimous"])
def test_supplied_categories_stay_and_guide(method):
    texts = ["wimbo ngoma zeze filimbi tourist"] + ["wimbo ngoma zeze filimbi"] * 9
    texts += ["safari ndege hoteli tourist"] * 5 + ["kinanda tarumbeta orchestra"] * 5
    supplied = [None] + ["music"] * 9 + [None] * 10
    found, _ = ti.reclassify(texts, MODEL, method=method, text_languages="sw", supplied=supplied)
    assert found == ["music"] * 10 + ["travel"] * 5 + ["music"] * 5


def test_reclassification_changes_only_the_models_categories(ix):
    before, rest, generation = categories(ix), all_else(ix), ix.latest_generation()
    assert wt.reclassify(ix, dry_run=True).changed == len(MISLED)
    assert ix.latest_generation() == generation
    report, after = wt.reclassify(ix), categories(ix)
    assert (report.changed, ix.latest_generation()) == (len(MISLED), generation + 1)
    assert {name for name in before if before[name] != after[name]} == set(map(str, MISLED))
    assert all(after[name][1:] == before[name][1:] for name in before)
    assert wt.tags_of(stored(ix)["0"]).origins["music"] == "neighbors"
    assert all_else(ix) == rest
    with ix.searcher() as searcher:
        assert wt.find(searcher, "")["facets"]["category"]["music"] == 30

    assert (wt.reclassify(ix).changed, ix.latest_generation()) == (0, generation + 1)
    assert wt.reclassify(ix, undo=True, languages=["fr"]).changed == 0
    assert wt.reclassify(ix, undo=True).changed == len(MISLED)
    assert categories(ix) == before


@pytest.mark.parametrize("method", ["learn", "unanimous"])
def test_an_index_gives_what_a_list_gives(tmp_path, mail, method):
    model = ti.train_model(
        *zip(*((one.text, one.id[-5]) for one in mail[::2]), strict=True), languages="sw"
    )
    texts = [one.text for one in mail]
    ix = build_index(tmp_path, dict(zip(map(str, range(99)), texts, strict=False)), model=model)
    expected, report = ti.reclassify(texts, model, method=method)
    found = wt.reclassify(ix, method)
    assert [own[0] if own else None for own in categories(ix).values()] == expected
    assert [one.neighbors.tolist() for one in found.decisions.values()] == [
        one.neighbors.tolist() for one in report.decisions.values()
    ]


def test_no_other_writer_can_commit_meanwhile(ix):
    refused = []

    def intrude(*_):
        with pytest.raises(wt.LockedError) as error:
            ix.writer()
        refused.append(error)

    wt.reclassify(ix, progress=intrude)
    assert refused


def test_an_index_without_a_model(tmp_path):
    report = wt.reclassify(build_index(tmp_path, {"1": "text"}))
    assert (report.changed, report.languages) == (0, {})


def test_moves_to_no_category_are_made(ix):
    before, bare = categories(ix), wt.uncategorized(ix).get("sw", 0)
    report = wt.reclassify(ix, min_category_confidence=1)
    emptied = [one for one in report.moves if one.category is None]
    assert report.changed == len(report.moves) >= len(emptied) > 0
    assert wt.uncategorized(ix)["sw"] == bare + len(emptied)
    assert wt.reclassify(ix, min_category_confidence=1).changed == 0
    assert wt.reclassify(ix, undo=True).changed == report.changed
    assert categories(ix) == before
