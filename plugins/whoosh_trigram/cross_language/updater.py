"""What a commit does to the vocabulary: adding new words, purging old ones, and merging parts.

Beside the files' names, the setting records:

    segments        the ids of those whose words it has, so any other is new, whoever wrote it
    documents       how many have given it words since it was last purged
    text_pieces     the size of all the text that it has seen, in the encoder's pieces
    spent_pieces    how many have been through the encoder
"""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
from whoosh import fields
from whoosh.filedb.filestore import Storage

from trigram_index.base.parallel import executor_for
from trigram_index.base.types import Bools, Progress, StrPath
from trigram_index.embeddings.encoder import Encoder
from trigram_index.embeddings.segmentation import is_segmented, is_worth_a_vector
from trigram_index.embeddings.word_space import bridge
from trigram_index.engine.merging import choose_merges
from trigram_index.engine.strings import Strings
from whoosh_trigram.codec.segment import SegmentRecord
from whoosh_trigram.cross_language.embedding import Request, embedded
from whoosh_trigram.cross_language.vocabulary import Block, Part
from whoosh_trigram.cross_language.words import WordCounts, count_words
from whoosh_trigram.encoders import get_encoder, put_encoder
from whoosh_trigram.settings import CROSS_LANGUAGE, settings_of

# Over its life, an index may pass this many pieces through the encoder, and a share of its text's.
FREE_PIECES, SHARE_OF_TEXT = 150_000, 0.05
# Embedding a segment's words takes about as long as indexing this many times its bytes.
_WORK_PER_BYTE = 256


def load_encoder(model: bool | StrPath) -> Encoder:
    if model is True:
        return Encoder.pretrained()
    if not isinstance(model, str | os.PathLike):
        raise TypeError(f"cross_language is True, False, or a model's folder or name: {model!r}")
    return Encoder.pretrained(os.fspath(model))


def use_encoder(storage: Storage, indexname: str, schema: fields.Schema, encoder: Encoder) -> bool:
    """Whether it is a new one, for which the vocabulary starts again. Hold the write lock."""
    name, settings = put_encoder(storage, indexname, encoder), settings_of(schema)
    if settings.get(CROSS_LANGUAGE, {}).get("encoder") == name:
        return False
    counts = dict.fromkeys(["documents", "text_pieces", "spent_pieces"], 0)
    settings[CROSS_LANGUAGE] = {"encoder": name, "parts": [], "segments": [], **counts}
    return True


@dataclass
class Updater:
    """It writes new parts and names them in the schema. They show when that is committed."""

    storage: Storage
    indexname: str
    schema: fields.Schema
    jobs: int | None = 1
    executor: Executor | None = None
    progress: Progress | None = None

    @property
    def _setting(self) -> dict[str, Any]:
        setting: dict[str, Any] = settings_of(self.schema)[CROSS_LANGUAGE]
        return setting

    def is_behind(self, records: Sequence[SegmentRecord], purge: bool) -> bool:
        """Whether a commit would change it."""
        return bool(self._unseen(records)) or (purge and self._may_have_deleted_words(records))

    def add(self, records: Sequence[SegmentRecord]) -> None:
        """Embed the words that it lacks. Call it before segments are merged, and get new ids."""
        if not (unseen := self._unseen(records)):
            return
        setting, parts = self._setting, self._parts()
        work = _WORK_PER_BYTE * sum(record.byte_size(self.storage) for record in unseen)
        with executor_for(self.jobs, self.executor, work) as workers:
            counts = count_words((one.open(self.storage) for one in unseen), self.schema, workers)
            new = {code: _new_words(code, uses, parts) for code, uses in counts.content.items()}
            requests, text_pieces, spent_pieces = self._plan(counts, new)
            blocks = list(
                embedded(requests, self.storage, setting["encoder"], workers, self.progress)
            )
        if blocks:
            parts.append(Part.write(self.storage, self.indexname, blocks))
        setting.update(
            parts=[part.name for part in self._merged(parts)],
            segments=setting["segments"] + [record.segid for record in unseen],
            documents=setting["documents"] + sum(record.size for record in unseen),
            text_pieces=text_pieces,
            spent_pieces=spent_pieces,
        )

    def finish(self, records: Sequence[SegmentRecord], purge: bool) -> None:
        """`records` are the commit's segments. To `purge`, they must have no deleted document."""
        if purge and self._may_have_deleted_words(records):
            segments = (record.open(self.storage) for record in records)
            used = count_words(segments, self.schema, self.executor).content
            parts = (self._purged(part, used) for part in self._parts())
            self._setting["parts"] = [part.name for part in parts if part]
            self._setting["documents"] = sum(record.size for record in records)
        self._setting["segments"] = [record.segid for record in records]

    def _unseen(self, records: Sequence[SegmentRecord]) -> list[SegmentRecord]:
        seen = set(self._setting["segments"])
        return [record for record in records if record.segid not in seen and record.doc_count()]

    def _may_have_deleted_words(self, records: Sequence[SegmentRecord]) -> bool:
        return bool(self._setting["documents"] != sum(record.doc_count() for record in records))

    def _parts(self) -> list[Part]:
        return [Part(self.storage, name) for name in self._setting["parts"]]

    def _plan(
        self, counts: WordCounts, new: Mapping[str, list[str]]
    ) -> tuple[list[Request], int, int]:
        """The commonest new words go through the encoder, while its budget of pieces lasts.

        Also returns the setting's next `text_pieces` and `spent_pieces`.
        """
        encoder = get_encoder(self.storage, self._setting["encoder"])
        known = sorted(code for code in new if bridge(encoder, code) == "encoder")
        text_pieces, spent = self._setting["text_pieces"], self._setting["spent_pieces"]
        uses, costs, overhead = list[int](), list[int](), int(encoder.count_pieces([""])[0])
        for code in known:
            text = counts.content[code] + counts.stopped[code]
            pieces = dict(zip(text, encoder.count_pieces(list(text)).tolist(), strict=True))
            size = sum(count * (pieces[word] - overhead) for word, count in text.items())
            text_pieces += size // 3 if is_segmented(code) else size  # A word is in two pairs too.
            uses += map(text.__getitem__, new[code])
            costs += map(pieces.__getitem__, new[code])
        cost = np.array(costs, np.int64)
        order = np.lexsort((cost, -np.array(uses, np.int64)))
        deep = np.empty(len(order), bool)
        deep[order] = cost[order].cumsum() <= FREE_PIECES + SHARE_OF_TEXT * text_pieces - spent
        requests, start = [Request(new[code], code, False) for code in new.keys() - known], 0
        for code in known:
            chosen, start = deep[start : start + len(new[code])], start + len(new[code])
            requests.append(Request(list(compress(new[code], chosen)), code, True))
            requests.append(Request(list(compress(new[code], ~chosen)), code, False))
        return requests, text_pieces, spent + int(cost[deep].sum())

    def _merged(self, parts: list[Part]) -> list[Part]:
        """In tiers, as segments are."""
        sizes, kept = [part.size for part in parts], dict(enumerate(parts))
        for group in choose_merges(sizes, sizes):
            blocks = [block for member in group for block in kept.pop(member).blocks()]
            kept[group[0]] = Part.write(self.storage, self.indexname, blocks)
        return [kept[number] for number in sorted(kept)]

    def _purged(self, part: Part, used: Mapping[str, Counter[str]]) -> Part | None:
        kept, is_whole = [], True
        for language, words, rows in part.blocks():
            stays: Bools = np.fromiter(map(used[language].__contains__, words.lines()), bool)
            is_whole &= bool(stays.all())
            if stays.any():
                kept.append(Block(language, words.take(stays), rows[stays]))
        if is_whole:
            return part
        return Part.write(self.storage, self.indexname, kept) if kept else None


def _new_words(language: str, uses: Counter[str], parts: Sequence[Part]) -> list[str]:
    """Only stored words that start like one of these are decoded, so a small commit is quick."""
    words = set(filter(is_worth_a_vector, uses))
    heads = np.unique(Strings.of_lines(list(words)).heads())
    for part in parts:
        if words and language in part.languages:
            stored = part.words(language)
            theirs = stored.heads()
            alike = heads.take(heads.searchsorted(theirs), mode="clip") == theirs
            words.difference_update(stored.take(alike).lines())
    return sorted(words)
