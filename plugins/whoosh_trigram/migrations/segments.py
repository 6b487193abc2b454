"""Format 1's stems. Where a text was not stored, they are all that is left of its words' forms."""

import copy
from collections.abc import Iterator

from whoosh import fields, reading

from trigram_index.base.types import Floats
from whoosh_trigram.analysis.variants import OLD_STEM, variant
from whoosh_trigram.schema import Stems


def stem_postings(
    reader: reading.IndexReader, name: str, boosts: Floats
) -> Iterator[tuple[int, tuple[bytes, str], range, float]]:
    """A document, a term with its variant, stand-ins for its positions, and its weight.

    A term was ``language:stem``, and its weight was its count times the document's boost.
    """
    if (companion := f"stems_{name}") not in reader.indexed_field_names():
        return
    reader = copy.copy(reader)  # It shows only what is in its schema, which has lost this field.
    reader.schema = fields.Schema(**{companion: Stems()})
    for term in reader.lexicon(companion):
        language, _, stem = term.partition(b":")
        key, postings = (
            (stem, variant(language.decode(), OLD_STEM)),
            reader.postings(companion, term),
        )
        while postings.is_active():
            weight, boost = postings.weight(), float(boosts[postings.id()])
            yield postings.id(), key, range(max(round(weight / boost), 1) if boost else 1), weight
            postings.next()
