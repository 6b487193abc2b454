"""Wright's 40×40×40 table of how common each trigram is."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np

from trigram_index.base.archive import Format, Saved, require
from trigram_index.base.errors import TrigramError
from trigram_index.base.parallel import batched
from trigram_index.base.types import Float64s, StrPath, UInt32s
from trigram_index.text.alphabet import SYMBOLS, TRIGRAMS
from trigram_index.text.scan import scan_batches, several

FORMAT = Format("frequency table", 1)
SHIPPED = Path(__file__).with_name("frequencies.npz")
SCALE = 10**9
_BATCH_CHARACTERS = 1 << 22


class Frequencies(Saved):
    """How common each trigram is, by which `Rules` tests the rarest first.

    `table[a, b, c]` is how often that trigram occurs in a thousand million.
    """

    def __init__(self, table: UInt32s) -> None:
        self.table = table.reshape(SYMBOLS, SYMBOLS, SYMBOLS)

    @classmethod
    def count(cls, texts: Iterable[str], weights: Float64s | None = None) -> Self:
        """Count the trigrams of some texts, with a weight for each text if given."""
        counts, done = np.zeros(TRIGRAMS), 0
        for batch in batched(several(texts), len, _BATCH_CHARACTERS):
            for scanned in scan_batches(batch):
                trigrams, by_letter = scanned.trigrams[: scanned.text_letters[-1]], None
                if weights is not None:
                    by_letter = weights[done:][: scanned.size].repeat(np.diff(scanned.text_letters))
                counts += np.bincount(trigrams, by_letter, TRIGRAMS)
                done += scanned.size
        table = counts.reshape(SYMBOLS, SYMBOLS, SYMBOLS)
        table[0, 0, :] = table[:, 0, 0] = 0  # These lie between two texts.
        if not table.any():
            raise TrigramError("there are no words to count")
        return cls(np.ceil(table * (SCALE / table.sum())).astype(np.uint32))

    def to_bytes(self) -> bytes:
        """The contents of the file that `save` writes."""
        return FORMAT.pack({}, {"table": self.table})

    @classmethod
    def from_bytes(cls, data: bytes, name: StrPath = "frequency table") -> Self:
        """Read what `to_bytes` returned. Errors call the data `name`."""
        with FORMAT.unpack(data, name) as (_, arrays):
            require(arrays["table"].dtype == np.uint32, "table")
            return cls(arrays["table"])

    @staticmethod
    @cache
    def shipped() -> "Frequencies":
        """The mean over the languages of the shipped language table."""
        return Frequencies.load(SHIPPED)
