"""Correct an index's unsure languages from the languages' shares, or take that back."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import numpy as np
from whoosh import reading

from trigram_index.language.collection import corrected_languages
from trigram_index.reclassification.report import Report
from trigram_index.tagging.tagger import Tagger
from whoosh_trigram.codec.origins import FIRST_LANGUAGE, SUPPLIED_LANGUAGE
from whoosh_trigram.index.opening import TaggedIndex
from whoosh_trigram.query.view import View, view_of
from whoosh_trigram.reclassification.retagging import Retagger, StoredTexts
from whoosh_trigram.schema import ORIGIN
from whoosh_trigram.searcher.searcher import Searcher
from whoosh_trigram.settings.recipe import Recipe
from whoosh_trigram.writer.renewal import joined_reader
from whoosh_trigram.writer.writer import Writer


@dataclass
class IndexReport(Report):
    """`language_moves` counts documents by their first language and their corrected one.

    After an undo, it counts those that were taken back, by the corrected language and the first.
    """

    language_moves: dict[tuple[str, str], int] = field(default_factory=dict)

    def as_dict(self) -> dict[str, object]:
        """As plain data, for JSON."""
        moves = [
            {"from": old, "to": new, "count": count}
            for (old, new), count in self.language_moves.items()
        ]
        return {**super().as_dict(), **({"language_moves": moves} if moves else {})}


@dataclass
class LanguageChanges:
    """`searcher` shows the index with the new languages. Its documents keep their numbers."""

    searcher: Searcher
    documents: set[int]  # those whose language differs from what the index held
    moves: dict[tuple[str, str], int]  # as `IndexReport.language_moves`


def change_languages(
    ix: TaggedIndex, writer: Writer | None, chosen: Collection[str] | None, undo: bool
) -> LanguageChanges:
    """Put the changes in the writer or, without one, only in memory.

    With `chosen`, a document changes only if it leaves or joins one of those languages.
    """
    with (writer or ix).searcher() as searcher:
        view = view_of(searcher)
        recipe = Recipe.of(ix.storage, view.schema)
        held, first = _languages(view)
        wanted = first if undo else _corrected(view, recipe.tagger(), first)
        changes = {
            number: new
            for number, new in wanted.items()
            if new != held[number] and (chosen is None or new in chosen or held[number] in chosen)
        }
        records = [leaf.segment() for leaf, _ in searcher.reader().leaf_readers() if changes]
        retagger = Retagger(view, recipe, ix.storage if writer else None)
        records, changed = retagger.with_languages(records, changes, first)
        generation = searcher.reader().generation()
    if changed and writer:
        writer.segments = records
        writer.show_added()
    if changed and not writer:
        leaves = [
            reading.SegmentReader(ix.storage, view.schema, one, generation) for one in records
        ]
        searcher = Searcher(joined_reader(leaves, view.schema, generation))
    else:
        searcher = (writer or ix).searcher()
    if undo:
        moves = Counter((held[number], first[number]) for number in sorted(changed))
    else:
        held |= {number: changes[number] for number in changed}
        moves = Counter((first[n], new) for n, new in held.items() if new != first[n])
    return LanguageChanges(searcher, changed, dict(moves.most_common()))


def _languages(view: View) -> tuple[dict[int, str], dict[int, str]]:
    """Each live document's language, and the one that it had before any correction."""
    languages, origins = map(view.snapshot.labels, (view.tag_fields.language, ORIGIN))
    live = np.flatnonzero(view.snapshot.live)
    names = [next(iter(one), "") for one in languages.lists()]
    held = {n: names[code] for n, code in zip(live.tolist(), languages.codes[live], strict=True)}
    first = dict(held)
    for term in origins.names:
        if term.startswith(FIRST_LANGUAGE):
            numbers = live[view.labelled(ORIGIN, [term])[live]].tolist()
            first |= dict.fromkeys(numbers, term.removeprefix(FIRST_LANGUAGE))
    return held, first


def _corrected(view: View, tagger: Tagger, first: Mapping[int, str]) -> dict[int, str]:
    stored, supplied = StoredTexts(view), view.labelled(ORIGIN, [SUPPLIED_LANGUAGE])
    texts = ("" if supplied[n] else stored.language_text(n, tagger) for n in first)
    fixed = supplied[list(first)].tolist()
    languages = corrected_languages(texts, tagger.identifier, list(first.values()), fixed)
    return dict(zip(first, languages, strict=True))
