import io
import json
import sys
from contextlib import redirect_stderr, redirect_stdout
from functools import cache
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from whoosh import fields, index, query

import trigram_index as ti
import whoosh_trigram as wt
from trigram_app.cli import main
from trigram_index.embeddings.encoder import HubError, model_files

ROOT = Path(__file__).parent.parent
SAMPLES = ROOT / "samples"


def json_lines(text):
    return [json.loads(line) for line in text.split("\n") if line]


def cases(name):
    return json_lines((ROOT / "tests" / "cases" / f"{name}.jsonl").read_text("utf-8"))


def write_records(path, *records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def labelled_samples():
    documents = ti.read_labelled(SAMPLES / "training")
    return [one.text for one in documents], [one.categories[0] for one in documents]


def simple_schema(**options):
    body = wt.TaggedText(**{"stored": True, **options})
    return fields.Schema(id=fields.ID(stored=True, unique=True), body=body)


def build_index(folder, texts, schema=None, writer=None, **options):
    """`texts` maps each id to its body, or to all its other fields."""
    ix = wt.create_in(folder, schema or simple_schema(), **options)
    with ix.writer(**(writer or {})) as adding:
        adding.merge = False  # So that a small `limitmb` gives several segments.
        for name, text in texts.items():
            adding.add_document(id=name, **(text if isinstance(text, dict) else {"body": text}))
    return ix


def found(ix, text, field="body", **options):
    with ix.searcher() as searcher:
        results = searcher.search(wt.QueryParser(field, ix).parse(text), limit=None, **options)
        return {hit["id"] for hit in results}


def stored(ix):
    with ix.searcher() as searcher:
        documents = list(searcher.all_stored_fields())
    assert len({document["id"] for document in documents}) == len(documents)
    return {document["id"]: document for document in documents}


class Run(NamedTuple):
    status: int
    out: str
    err: str

    def json(self):
        assert self.status in (0, 3), self.err
        return json_lines(self.out)


def run(*arguments, stdin=b""):
    """The command, in this process."""
    out, err = io.TextIOWrapper(io.BytesIO(), "utf-8"), io.StringIO()
    given = {
        "argv": ["trigram-index", *map(str, arguments)],
        "stdin": io.TextIOWrapper(io.BytesIO(stdin)),
    }
    with mock.patch.multiple(sys, **given), redirect_stdout(out), redirect_stderr(err):
        try:
            main()
        except SystemExit as stopped:
            status = stopped.code
    out.flush()
    return Run(status, out.buffer.getvalue().decode(), err.getvalue())


@cache
def hub_failure():
    """Why the pretrained model can't be had, or None."""
    try:
        model_files()
    except HubError as error:
        return str(error)
    return None


def assert_refused(done, *words):
    assert done.status == 1, done
    assert done.err.count("\n") == 1, done.err
    assert all(str(word) in done.err for word in words), done.err


def contents(ix):
    """All that stock Whoosh reads from an index's live documents."""
    with index.open_dir(ix.storage.folder).searcher() as searcher:
        reader, schema, postings, scores = searcher.reader(), searcher.schema, {}, {}
        live = list(reader.all_doc_ids())
        for name, term, *posting in reader.iter_postings():
            shown = (
                schema[name].format.decode_positions(posting[2])
                if schema[name].supports("positions")
                else posting[2]
            )
            postings.setdefault(name, []).append((term, *posting[:2], shown or None))
            if name in ("body", "title", "keys") and (name, term) not in scores:
                scores[name, term] = list(
                    searcher.search(query.Term(name, term), limit=None).items()
                )
        names = schema.names()
        return {
            "postings": postings,
            "scores": scores,
            "stored": list(reader.all_stored_fields()),
            "lengths": [[reader.doc_field_length(n, name) for n in live] for name in names],
            "columns": {
                name: [reader.column_reader(name)[n] for n in live]
                for name in names
                if schema[name].column_type
            },
            "vectors": [
                list(reader.vector_as("weight", n, name))
                for name in names
                for n in live
                if schema[name].vector and reader.has_vector(n, name)
            ],
        }
