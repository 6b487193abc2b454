"""A user's own table, given back with its tags as further columns."""

import json
import os
from collections import Counter
from collections.abc import Container, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import replace

import numpy as np

from trigram_index.base.document import Document, Tags, category_names
from trigram_index.base.errors import PartlyRead, ReadError, TrigramError
from trigram_index.base.files import write_atomically
from trigram_index.base.parallel import ordered_map
from trigram_index.base.types import StrPath
from trigram_index.classifiers.batch import DocumentBatch, Documents
from trigram_index.language.identifier import corrected_languages
from trigram_index.readers.file import File, ReadResults, extension_of
from trigram_index.readers.formats.records import Records, column_key, text_names
from trigram_index.readers.formats.table import overflow
from trigram_index.readers.formats.workbook import Sheet
from trigram_index.readers.label_cells import SEPARATOR
from trigram_index.readers.options import ReadOptions
from trigram_index.readers.sources import OnError, raise_error
from trigram_index.readers.whole_tables import OUTPUTS, JsonText, Table
from trigram_index.reclassification.report import Report
from trigram_index.reclassification.second_stage import Job, SelfTraining
from trigram_index.tagging.methods import groups_of
from trigram_index.tagging.tagger import Tagger, document_batches

COLUMNS = "language", "category", "category_confidence", "runner_up"


def tag_table(
    source: StrPath,
    output: StrPath,
    tagger: Tagger | None = None,
    options: ReadOptions | None = None,
    *,
    on_error: OnError | None = None,
    executor: Executor | None = None,
) -> list[tuple[Document, Tags]]:
    """Write a table again as CSV, TSV or XLSX, with `COLUMNS` added, and return what was tagged.

    Languages and categories are corrected from the whole table, as `reclassify` does in an index.
    A model that gives several labels adds ``category_confidences``, with each one's.
    A row that can't be tagged keeps empty tags, and raises `ReadError` or goes to `on_error`.
    What a workbook hides stays hidden in XLSX. CSV and TSV leave it out, with a warning.
    """
    tagger, options, kind = tagger or Tagger(), options or ReadOptions(), extension_of(str(output))
    if kind not in OUTPUTS or str(output).endswith(".gz"):
        raise TrigramError(f"{output}: the output must end in .csv, .tsv or .xlsx")
    if os.path.exists(output) and os.path.exists(source) and os.path.samefile(source, output):
        raise TrigramError(f"{output}: that is the input; name another file")
    table = Table.read(source, options)
    on_error, as_text = on_error or raise_error, kind != "xlsx"
    if as_text and (counts := _hidden_counts(table)):
        advice = "write .xlsx to keep them hidden"
        on_error(PartlyRead(f"{source}: left out {counts}; {advice}", str(source)))
    if (options.format or extension_of(str(source))) == "xlsb":
        cause = "any hidden rows and columns are shown; save it as .xlsx to keep them hidden"
        on_error(PartlyRead(f"{source}: {cause}", str(source)))
    sheets = [one for one in table.sheets if not (as_text and table.hidden_of(one).sheet)]
    headers = [(one, n) for one in sheets if (n := one.header(options)) is not None]
    if not headers:
        missing = f"there is no {text_names(options)[0]!r} column"
        raise ReadError(f"{source}: {missing}; name one with --text-column")
    if as_text and sum(any(sheet.rows) for sheet in sheets) > 1:
        raise TrigramError(f"{source}: has several sheets, so the output must be .xlsx")
    file, rows, documents = File(str(source), b"", options), list[list[object]](), list[Document]()
    several = tagger.model is not None and tagger.model.several_labels
    added = [*COLUMNS, "category_confidences"] if several else list(COLUMNS)
    for sheet, header in headers:
        left_out = table.hidden_of(sheet).rows if as_text else ()
        for result in _records(file, sheet, header, left_out, table.from_json):
            if isinstance(result, Document):
                rows.append(sheet.rows[int(result.id) - 1])
                documents.append(result)
            elif not isinstance(result, PartlyRead):
                on_error(result)
        _add_columns(sheet, header, added)
    tags, runners_up = tag_collection(documents, tagger, executor)
    for row, one, runner_up in zip(rows, tags, runners_up, strict=True):
        confidence = "" if one.category_confidence is None else round(one.category_confidence, 2)
        cells = [one.language, SEPARATOR.join(one.categories), confidence, runner_up]
        cells += [confidences_cell(one.category_confidences)] if several else []
        row[-len(added) :] = cells
    write_atomically(output, table.to_bytes(kind), [source])
    return list(zip(documents, tags, strict=True))


def confidences_cell(confidences: Mapping[str, float | None]) -> str:
    """Such as "bill: 0.91; trip: 0.62"."""
    known = ((name, value) for name, value in confidences.items() if value is not None)
    return SEPARATOR.join(f"{name}: {value:.2f}" for name, value in known)


def _hidden_counts(table: Table) -> str:
    """Such as "1 hidden sheet, 2 hidden rows", of those that have cells."""
    counts = Counter[str]()
    for sheet in filter(lambda one: one.rows, table.sheets):
        hidden = table.hidden_of(sheet)
        if hidden.sheet:
            counts.update(sheet=1)
        else:
            rows = sum(bool(sheet.rows[number]) for number in hidden.rows)
            counts.update(row=rows, column=len(hidden.columns))
    return ", ".join(f"{n:,} hidden {name}{'s' if n > 1 else ''}" for name, n in (+counts).items())


def _records(
    file: File, sheet: Sheet, header: int, left_out: Container[int], from_json: bool
) -> ReadResults:
    """Of the rows that have a text. Each one's id is its number, as its own may be repeated."""
    names, records, rows = sheet.texts(header), Records(file), dict(sheet.body(header))
    columns = records.take_header(names, None if from_json else rows.values(), file.name)
    after_id = {role: place + 1 for role, place in columns.items()} | {"id": 0}
    for index, cells in rows.items():
        if index in left_out:
            continue
        if cause := overflow(cells, names):
            yield records.bad(f"row {index + 1}", cause)
        elif columns["text"] < len(cells) and cells[columns["text"]].strip():
            place = columns.get("category")
            if from_json and place is not None and isinstance(sheet.rows[index][place], JsonText):
                cells[place] = json.loads(cells[place])
            yield from records.from_row([index + 1, *cells], after_id, f"row {index + 1}")
    yield from records.finish()


def _add_columns(sheet: Sheet, header: int, names: list[str]) -> None:
    """To the right of the widest row, under names that the table doesn't have."""
    rows, taken = sheet.rows[header:], set(map(column_key, sheet.texts(header)))
    width = max(map(len, rows))
    while not taken.isdisjoint(map(column_key, names)):
        names = [f"tagged_{name}" for name in names]
    for row in filter(None, rows):
        row += [""] * (width + len(names) - len(row))
    rows[0][width:] = names


def tag_collection(
    documents: Sequence[Document], tagger: Tagger, executor: Executor | None = None
) -> tuple[list[Tags], list[str]]:
    """Each document's tags after both stages, as `index` and then `reclassify` give them.

    Also returns the model's best category of those that each didn't get, or "".
    """
    tags = [one for _, one in replace(tagger, model=None).tag_stream(documents, executor)]
    texts, detected = map(tagger.language_text, documents), [one.language for one in tags]
    supplied = [one.language is not None for one in documents]
    languages = corrected_languages(texts, tagger.identifier, detected, supplied)
    known = [one._replace(language=code) for one, code in zip(documents, languages, strict=True)]
    if (model := tagger.model) is None:
        return [one for _, one in tagger.tag_stream(known, executor)], [""] * len(known)
    read = [one for _, one in ordered_map(_scored, document_batches(known), executor, tagger)]
    tags, parts = [one for own, _ in read for one in own], [part for _, part in read]
    first = [[one.model, *one.model_others] if one.model else [] for one in tags]
    groups = groups_of(parts, first, [category_names(one.supplied) for one in tags])
    job = Job(model, SelfTraining(), tagger.min_category_confidence, executor)
    report = job.run(groups, Report("learn"), validate=False)
    for row, decision in report.decisions.items():
        confidence = decision.confidence if decision.category else None
        moved = tags[row]._replace(model=decision.category, model_others=decision.others)
        tags[row] = moved._replace(category_confidence=confidence)
    scores = (row for part in parts if part.predictions for row in part.predictions.scores)
    runners_up, names = [], model.categories
    for one, own in zip(tags, scores, strict=False):
        ranked = (names[n] for n in np.argsort(-own, kind="stable"))
        others = (name for name in ranked if name not in one.category_confidences)
        runners_up.append(next(others, "") if own.any() and not one.supplied else "")
    return tags, runners_up


def _scored(documents: list[Document], tagger: Tagger) -> tuple[list[Tags], Documents]:
    """With their words and scores, so that the model need not run again."""
    batch = DocumentBatch(tagger.model, keep_words=True, keep_predictions=True)
    return tagger.tag_batch(documents, batch), batch.documents
