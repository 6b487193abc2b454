"""A document, and the tags that it gets."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from itertools import chain
from numbers import Integral
from types import NoneType
from typing import Any, NamedTuple, TypeVar

from trigram_index.base.errors import TrigramError

Margins = Sequence[Sequence[int]]


class Document(NamedTuple):
    """A text to tag or index, with its id and whatever is already known about it.

    Set `language` or `categories` if they are known: tagging keeps them.
    """

    id: str
    text: str
    title: str = ""
    language: str | None = None
    categories: Sequence[str] = ()
    margins: Margins = ()  # (start, end) of menus and footers, which don't decide the language
    fields: Mapping[str, object] | None = None  # a record's other columns
    date: datetime | None = None  # as written, in its own zone if it has one
    type: str = ""  # the usual extension of its kind, such as "eml" or "html"
    sender: str = ""  # "Name <address>", or whichever of the two is known
    recipients: Sequence[str] = ()
    path: str = ""  # of the file that it was read from
    date_is_mtime: bool = False  # It states no date, so `date` is its file's modification time.
    message_id: str = ""  # of a mail message, without its angle brackets
    metadata: Mapping[str, object] | None = None  # values for `fields.FIELDS`, by name
    scan: str = ""  # if OCR read it, a digest of the scan's bytes

    @property
    def stated_date(self) -> datetime | None:
        """The date that is part of the content, and so survives touching or copying the file."""
        return None if self.date_is_mtime else self.date

    @property
    def titled_text(self) -> str:
        """The title and the text, joined by a line break."""
        return f"{self.title}\n{self.text}"


class Tags(NamedTuple):
    """A document's language, the confidence in it, and its categories by where they came from."""

    language: str
    confidence: float
    supplied: Sequence[str] = ()
    model: str | None = None  # the first stage's choice, for a document with none supplied
    rules: Sequence[str] = ()
    neighbors: str | None = None  # what the second stage moved it to; "" is to no category
    category_confidence: float | None = None  # in the model's category, or the second stage's
    corrected: Sequence[str] | None = None  # a user's, which replace all but the rules' categories
    # From a model that gives several labels: each stage's after its best, with their confidences.
    model_others: Mapping[str, float] = {}
    neighbors_others: Mapping[str, float] = {}

    @property
    def category_confidences(self) -> dict[str, float | None]:
        """Each of the model's labels, after any reclassification, and the confidence in it."""
        is_first = self.neighbors is None
        best = self.model if is_first else self.neighbors
        others = self.model_others if is_first else self.neighbors_others
        return {best: self.category_confidence, **others} if best else {}

    @property
    def origins(self) -> dict[str, str]:
        """Each category, and where it is from: supplied, corrected, rule, model or neighbors."""
        if self.corrected is not None:
            origins = dict.fromkeys(self.corrected, "corrected")
            return origins | {name: "rule" for name in self.rules if name not in origins}
        origins = dict.fromkeys(self.supplied, "supplied")
        for name in self.category_confidences:
            is_first = name == self.model or name in self.model_others
            origins[name] = "model" if is_first else "neighbors"
        origins.update((name, "rule") for name in self.rules if name not in self.supplied)
        return origins

    @property
    def categories(self) -> list[str]:
        """The names of all the document's categories, whatever their origin."""
        return list(self.origins)


def without_margins(text: str, margins: Margins) -> str:
    cuts = [0, *chain.from_iterable(margins), len(text)]
    return " ".join(text[start:end] for start, end in zip(cuts[::2], cuts[1::2], strict=True))


def category_names(given: object) -> list[str]:
    """A name, a number, several of them or none, as a list of distinct names."""
    if type(given) is str:
        return [given.strip()] if given.strip() else []
    several = given if isinstance(given, (list, tuple, set, frozenset)) else [given]
    names = []
    for name in sorted(several, key=str) if isinstance(several, (set, frozenset)) else several:
        if not isinstance(name, (str, NoneType, Integral)):
            raise TrigramError(f"a category must be a name, not {name!r}")
        if name is not None and str(name).strip():
            names.append(str(name).strip())
    return list(dict.fromkeys(names))


def category_key(name: str) -> str:
    """What the spellings of one category share."""
    return unicodedata.normalize("NFC", name.casefold())


def commonest_spellings(names: Iterable[str]) -> dict[str, str]:
    """For each name, the commonest of those that differ from it only in case or Unicode form.

    >>> commonest_spellings(["Bill", "bill", "bill"])
    {'bill': 'bill', 'Bill': 'bill'}
    """
    best: dict[str, str] = {}
    ranked = Counter(names).most_common()
    return {name: best.setdefault(category_key(name), name) for name, _ in ranked}


Texts = TypeVar("Texts", bound=Iterable[object])


def texts_of_column(texts: Texts) -> Texts | list[Any]:
    """A column's values in order, with an empty text for a missing one. All else stays as it is."""
    if not (hasattr(texts, "isna") and hasattr(texts, "tolist")):
        return texts
    column: Any = texts
    pairs = zip(column.tolist(), column.isna().tolist(), strict=True)
    return ["" if missing else value for value, missing in pairs]
