"""The job's input: documents' tags and word counts, from the postings alone."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from trigram_index.base.document import Tags
from trigram_index.base.types import Integers
from trigram_index.categories.bags import Bags, number_keys, renumbered
from trigram_index.text.alphabet import unspaced_words
from whoosh_trigram.origins import tags_from
from whoosh_trigram.query.view import View
from whoosh_trigram.schema import LANGUAGE, ORIGIN, tagged_fields
from whoosh_trigram.w3.positions import PLACE_BITS, frequencies, occurrences
from whoosh_trigram.w3.reading import SegmentArrays


def read_tags(view: View) -> dict[int, Tags]:
    """The live documents that have a category from the model, or supplied ones."""
    tags, known = {}, dict[tuple[str, ...], Tags]()
    for segment, base in view.segments:
        languages, origins = (
            segment.field(name).labels(segment.size) for name in (LANGUAGE, ORIGIN)
        )
        for number in np.flatnonzero(segment.live()).tolist():
            key = *languages[number], *origins[number]
            parsed = known.get(key) or known.setdefault(key, tags_from(key[0], key[1:]))
            if parsed.model or parsed.supplied:
                tags[base + number] = parsed
    return tags


def read_bags(view: View, numbers: Integers) -> Iterator[Bags]:
    """Some documents' words, from the postings alone, a segment at a time."""
    for segment, base in view.segments:
        documents = numbers[(numbers >= base) & (numbers < base + segment.size)] - base
        if len(documents):
            yield _segment_bags(segment, documents, tagged_fields(view.schema))


def _segment_bags(segment: SegmentArrays, documents: Integers, fields: list[str]) -> Bags:
    rows = np.full(segment.size, -1, np.int32)
    rows[documents] = np.arange(len(documents))
    numbers: dict[str, int] = {}
    cells, letters = [], []
    for order, name in enumerate(fields):
        terms, postings = segment.field(name, values=True)
        kept = np.flatnonzero(rows[postings.documents] >= 0)
        used, term_of = renumbered(postings.terms()[kept], len(terms.starts))
        words = terms.take(used).packed(b"\n").decode().replace(" ", "_").split("\n")[:-1]
        columns, posting_rows = number_keys(words, numbers)[term_of], rows[postings.documents[kept]]
        values = postings.values.take(kept)
        counts = frequencies(values)
        cells.append((counts, posting_rows, columns))
        unspaced = unspaced_words(words)[term_of]
        # Fields are kept apart by giving each its own range of documents.
        positions = occurrences(posting_rows[unspaced] * len(fields) + order, values.take(unspaced))
        letters.append((positions, np.repeat(columns[unspaced], counts[unspaced])))
    counts, posting_rows, columns = map(np.concatenate, zip(*cells, strict=True))
    matrix = sparse.csr_array(
        (counts.astype(np.float32), (posting_rows, columns)), (len(documents), len(numbers))
    )
    positions, columns = map(np.concatenate, zip(*letters, strict=True))
    reading_order = np.argsort(positions)
    positions = positions[reading_order]
    return Bags(list(numbers), matrix).with_letter_pairs(
        (positions >> PLACE_BITS) // len(fields), positions, columns[reading_order]
    )
