"""New categories for documents that are in the index, with no other part rewritten."""

from collections.abc import Mapping
from functools import cache

import numpy as np

from trigram_index.engine.labels import LabelList
from whoosh_trigram.codec.origins import Move, changed_labels, in_fields, tags_from
from whoosh_trigram.query.view import View
from whoosh_trigram.schema import CONFIDENCE, ORIGIN, keeps_confidence
from whoosh_trigram.settings import KEEP, Keep
from whoosh_trigram.writer.writer import Writer


def set_categories(
    writer: Writer,
    view: View,
    moves: Mapping[int, Move],
    corrections: Mapping[int, LabelList | None],
    confidences: Mapping[int, float],
) -> None:
    """Set the move, correction or confidence, by document. None removes a correction."""
    names = view.tag_fields
    languages, origins = (view.snapshot.labels(name) for name in (names.language, ORIGIN))

    @cache
    def relabelled(
        language: int, origin: int, move: Move | None, correction: LabelList | Keep | None
    ) -> dict[str, LabelList]:
        """With no `move`, the old one stays."""
        terms = origins.list_at(origin)
        tags = tags_from(languages.list_at(language)[0], terms)
        tags = tags if move is None else move.applied_to(tags)
        tags = tags if correction is KEEP else tags._replace(corrected=correction)
        return in_fields(changed_labels(tags, terms), names)

    numbers = sorted({*moves, *corrections, *confidences})
    documents, corrected = np.array(numbers), (corrections.get(n, KEEP) for n in numbers)
    codes = (column.codes[documents].tolist() for column in (languages, origins))
    labels = list(map(relabelled, *codes, map(moves.get, numbers), corrected))
    values = {}
    if confidences and keeps_confidence(view.schema):
        old = view.numbers(CONFIDENCE)[documents].tolist()
        values[CONFIDENCE] = np.array(list(map(confidences.get, numbers, old)), float)
    lists = {name: [one[name] for one in labels] for name in (names.category, ORIGIN)}
    writer.set_columns(documents, lists, values)
