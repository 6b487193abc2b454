"""Users' corrections: setting them, taking them back, and reading them from a table."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from whoosh import searching

from trigram_index.base.document import category_key, category_names
from trigram_index.base.errors import ReadError, TrigramError
from trigram_index.base.types import StrPath
from trigram_index.classifiers.classifier import Classifier
from trigram_index.engine.labels import LabelList
from trigram_index.readers.label_cells import CellLabels, keys_of
from trigram_index.readers.options import ReadOptions
from trigram_index.readers.sources import read_documents
from whoosh_trigram.codec.origins import tags_from
from whoosh_trigram.collection.documents import DIGEST
from whoosh_trigram.collection.identity import GoneError, locate
from whoosh_trigram.collection.ledger import Ledger
from whoosh_trigram.find.hits import document_number, number_at_path
from whoosh_trigram.index.opening import TaggedIndex
from whoosh_trigram.query.view import View, view_of
from whoosh_trigram.reclassification.moves import set_categories
from whoosh_trigram.schema import ORIGIN
from whoosh_trigram.settings import Recipe

Categories = str | Sequence[str] | None
_CATEGORY_COLUMNS = "category", "categories"


class Labelled(NamedTuple):
    """What `label` did."""

    changed: int
    unchanged: int
    new_categories: list[str]  # No document had them, and the model doesn't: maybe typing errors.


def label(
    ix: TaggedIndex,
    corrections: Mapping[str, Categories] | StrPath,
    *,
    clear: bool = False,
    encoding: str | None = None,
    timeout: float = 0.0,
    identities: Mapping[str, str] | None = None,
) -> Labelled:
    """Correct documents' categories, in one commit. One bad id or row changes nothing.

    `corrections` maps each id to a category or several; an empty list means no category, and None
    takes a correction back, as `clear` does for all that are named. Or it is a CSV or JSON Lines
    file with the columns `id` and `category`, whose rows with no category are passed over. A
    file's id may be a relative path. A name that differs from a known category only in case means
    that one. `identities` has, by id, the `identity_of` a document as it was seen: that one is
    corrected, whichever id it now has, or `GoneError` is raised.
    """
    if not isinstance(ix, TaggedIndex):
        raise TrigramError("open the index with whoosh_trigram.open_dir")
    with ix.writer(timeout=timeout) as writer, writer.searcher() as searcher:
        view, model = view_of(searcher), writer.recipe.tagger().model
        known = set(view.snapshot.labels(view.tag_fields.category).names)
        known.update(model.categories if model else ())
        folders = list(Ledger(writer).selection.options) if DIGEST in writer.schema else []
        rows, source = corrections, ""
        if isinstance(rows, Mapping):
            given = [(str(name), None if clear else names) for name, names in rows.items()]
        else:
            folders.append(os.path.dirname(os.path.abspath(rows)))
            given, source = list(_read_table(rows, encoding, known, clear)), f"{rows}: "
        wanted: dict[int, LabelList | None] = {}
        for name, categories in given:
            try:
                names = None if categories is None else _as_known(categories, known)
                if identities is not None and name in identities:
                    number = locate(searcher, name, identities[name])
                else:
                    number = _locate(searcher, name, folders)
                if wanted.setdefault(number, names) != names:
                    raise TrigramError(f"{name!r} is named twice, with different categories")
            except TrigramError as error:
                kind = GoneError if isinstance(error, GoneError) else TrigramError
                raise kind(f"{source}{error}; nothing was changed") from None
        held = {number: tuple(names) for number, names in view.corrections.items()}
        changes = {number: names for number, names in wanted.items() if held.get(number) != names}
        if changes:
            set_categories(writer, view, {}, changes, {})
            writer.commit(merge=False)
        writer.cancel()
    new = {name for names in changes.values() for name in names or ()} - known
    return Labelled(len(changes), len(wanted) - len(changes), sorted(new))


def category_choices(searcher: searching.Searcher) -> list[str]:
    """What to offer for a correction, commonest first: all categories but those of rules alone."""
    names, model = view_of(searcher).cached(_categories_in_use, ORIGIN), model_of(searcher)
    return list(dict.fromkeys([*names, *(model.categories if model else ())]))


def model_of(searcher: searching.Searcher) -> Classifier | None:
    """The index's model, if it has one and any documents."""
    if not searcher.doc_count():
        return None
    storage = searcher.reader().leaf_readers()[0][0].storage()
    return Recipe.of(storage, view_of(searcher).schema).tagger().model


def _categories_in_use(view: View, field: str) -> list[str]:
    counts = Counter[str]()
    for term, count in view.label_counts(field).items():
        for name in tags_from("", [term])._replace(rules=()).categories:
            counts[name] += count
    return sorted(counts, key=lambda name: (-counts[name], name))


def _locate(searcher: searching.Searcher, name: str, folders: Iterable[str]) -> int:
    """An id, or else a path from the working directory, or else from one of some folders."""
    # `export --csv` puts an apostrophe before an id that a spreadsheet would take for a number.
    for identity in name, name.removeprefix("'"):
        if (number := document_number(searcher, identity)) is not None:
            return number
    if (number := number_at_path(searcher, name)) is not None:
        return number
    paths = (os.path.join(folder, name) for folder in folders)
    numbers = {n for path in paths if (n := number_at_path(searcher, path)) is not None}
    if len(numbers) > 1:
        raise TrigramError(f"{name!r} could be any of {len(numbers)} files; give its whole path")
    if not numbers:
        raise TrigramError(f"the index has no document with the id {name!r}")
    return numbers.pop()


def _read_table(
    path: StrPath, encoding: str | None, known: set[str], clear: bool
) -> Iterator[tuple[str, Categories]]:
    if os.path.isdir(path):
        raise ReadError(f"{path}: is a folder, and not a table of corrections")
    # The readers want a column of text, and the id serves as that.
    options = ReadOptions(encoding, text_column="id", keep_columns=_CATEGORY_COLUMNS)
    try:
        records = list(read_documents(path, options))
    except ReadError as error:
        cause = str(error).removesuffix("; name one with --text-column")
        raise ReadError(f"{cause}; nothing was changed") from None
    if not clear and not any(record.fields for record in records):
        raise ReadError(f"{path}: needs rows under the columns id and category")
    for record in records:
        names = [one if one in known else one.removeprefix("'") for one in record.categories]
        if isinstance(record.categories, CellLabels):
            names = names_in(record.categories.cell, known)
        if (names or clear) and not record.text.strip():
            raise ReadError(f"{record.id}: the row has no id; nothing was changed")
        if clear:
            yield record.id, None
        elif names:
            yield record.id, names


def names_in(text: str, known: Iterable[str]) -> list[str]:
    """Commas or semicolons part typed categories, except inside a known one."""
    keys = keys_of(known)
    pieces = [text] if category_key(text) in keys else category_names(text.split(";"))
    parts = ([one] if category_key(one) in keys else one.split(",") for one in pieces)
    return category_names([name for names in parts for name in names])


def _as_known(categories: str | Sequence[str], known: set[str]) -> LabelList:
    """Spreadsheets and phones capitalise what is typed, so a known category keeps its spelling."""
    names = category_names(categories)
    if not names and categories not in ([], ()):
        raise TrigramError("a category's name can't be blank")
    if not all(name.encode(errors="replace").decode() == name for name in names):
        raise TrigramError(f"{categories!r} is not valid Unicode")
    by_key = {category_key(name): name for name in sorted(known)}
    spelt = (n if n in known else by_key.setdefault(category_key(n), n) for n in names)
    return tuple(dict.fromkeys(spelt))
