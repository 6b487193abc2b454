"""The words of a whole index, each with its vector, in parts that never change once written.

A part is a container with two arrays for each language: its words in UTF-8, each followed by a line
break, and a row of `ROW_BYTES` for each. Its directory has their extents::

    {"languages": {"de": {"words": [0, 15, "u1"], "rows": [16, 264, "i1"]}}}

A language's word is in one part only. A deleted document's words stay until a commit purges them.
"""

import secrets
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np
from whoosh import fields
from whoosh.filedb.filestore import Storage

from trigram_index.base.types import Int8s
from trigram_index.embeddings.encoder import Encoder
from trigram_index.engine.container import Container, ContainerWriter
from trigram_index.engine.strings import NEWLINE, Strings
from whoosh_trigram.encoders import get_encoder
from whoosh_trigram.files import file_name, map_file
from whoosh_trigram.settings import CROSS_LANGUAGE, is_cross_language


class Block(NamedTuple):
    """Some words of one language, as they are spelt, and a row of `word_space` for each."""

    language: str
    words: Strings
    rows: Int8s


class Part:
    def __init__(self, storage: Storage, name: str) -> None:
        self.name, self.container = name, Container(map_file(storage, name))
        self.size: int = self.container.size  # in bytes
        self.languages = self.container.directory["languages"]

    @classmethod
    def write(cls, storage: Storage, indexname: str, blocks: Iterable[Block]) -> "Part":
        by_language: dict[str, list[Block]] = {}
        for block in blocks:
            if block.words.size:
                by_language.setdefault(block.language, []).append(block)
        name, languages = file_name(indexname, "words", secrets.token_hex(8)), {}
        with storage.create_file(name) as file:
            out = ContainerWriter(file.write)
            for language, some in sorted(by_language.items()):
                text = "".join(one.words.text() for one in some).encode("utf-8", "surrogatepass")
                words, start = out.add(np.frombuffer(text, np.uint8)), out.begin()
                for block in some:
                    out.append(block.rows.ravel())
                languages[language] = {"words": words, "rows": (start, out.position - start, "i1")}
            out.close({"languages": languages})
        return cls(storage, name)

    def words(self, language: str) -> Strings:
        # Kernels are compiled for writable strings. Unlike the rows, the words are small to copy.
        data = self.container.array(self.languages[language]["words"]).copy()
        ends = np.flatnonzero(data == NEWLINE)
        return Strings(data, np.append(0, ends[:-1] + 1), ends)

    def blocks(self) -> list[Block]:
        blocks = []
        for language, extents in self.languages.items():
            words, rows = self.words(language), self.container.array(extents["rows"])
            blocks.append(Block(language, words, rows.reshape(words.size, -1)))
        return blocks


class Vocabulary:
    """That of one commit. Its files are mapped, so a later commit may delete them."""

    def __init__(self, encoder: Encoder, parts: list[Part]) -> None:
        self.encoder, self.parts = encoder, parts

    @classmethod
    def of(cls, storage: Storage, schema: fields.Schema) -> "Vocabulary | None":
        """None for an index without the setting."""
        if not is_cross_language(schema):
            return None
        setting = schema.settings[CROSS_LANGUAGE]
        parts = [Part(storage, name) for name in setting["parts"]]
        return cls(get_encoder(storage, setting["encoder"]), parts)

    @cached_property
    def blocks(self) -> list[Block]:
        """A language has at most one in each part, and none is empty."""
        return [block for part in self.parts for block in part.blocks()]

    def check(self) -> None:
        self.encoder.check()
        for part in self.parts:
            part.container.check()
