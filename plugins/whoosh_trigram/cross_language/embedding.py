"""Giving words their vectors, here or on workers, each of which gets the encoder once."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from whoosh.filedb.filestore import FileStorage, Storage

from trigram_index.base.cluster import is_cluster, scattered
from trigram_index.base.parallel import ordered_map
from trigram_index.base.types import Int8s, Progress
from trigram_index.embeddings.word_space import embed_words
from trigram_index.engine.strings import Strings
from whoosh_trigram.cross_language.vocabulary import Block
from whoosh_trigram.encoders import encoder_at, get_encoder, kept_encoder
from whoosh_trigram.files import read_file

# About how many words get static vectors in the time that one takes the encoder.
_DEEP_COST = 16
_COST_OF_A_TASK = 1 << 13


class Request(NamedTuple):
    """Words of one language, and whether they pass through the whole encoder."""

    words: list[str]
    language: str
    deep: bool

    @property
    def cost(self) -> int:
        return len(self.words) * (_DEEP_COST if self.deep else 1)

    def tasks(self) -> "Iterator[Request]":
        size = _COST_OF_A_TASK // (_DEEP_COST if self.deep else 1)
        for start in range(0, len(self.words), size):
            yield self._replace(words=self.words[start : start + size])


def embedded(
    requests: Sequence[Request],
    storage: Storage,
    name: str,
    executor: Executor | None,
    progress: Progress | None,
) -> Iterator[Block]:
    """With the encoder in the file `name`. A single task isn't worth sending anywhere."""
    done, total = 0, sum(request.cost for request in requests)
    tasks = (task for request in requests for task in request.tasks())
    with _results(tasks, storage, name, executor if total > _COST_OF_A_TASK else None) as results:
        for task, rows in results:
            yield Block(task.language, Strings.of_lines(task.words), rows)
            done += task.cost
            if progress:
                progress(done, total)


@contextmanager
def _results(
    tasks: Iterator[Request], storage: Storage, name: str, executor: Executor | None
) -> Iterator[Iterator[tuple[Request, Int8s]]]:
    if executor is not None and is_cluster(executor):
        sent = scattered(executor, read_file(storage, name))
        yield ordered_map(partial(_with_bytes, name), tasks, executor, sent)
    elif not isinstance(executor, ProcessPoolExecutor):  # Any other might copy it for each task.
        encoder = get_encoder(storage, name)
        yield ((task, embed_words(encoder, *task)) for task in tasks)
    elif isinstance(storage, FileStorage):
        path = os.path.abspath(os.path.join(storage.folder, name))
        yield ordered_map(partial(_with_file, path), tasks, executor)
    else:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            (copy := Path(folder, name)).write_bytes(read_file(storage, name))
            yield ordered_map(partial(_with_file, str(copy)), tasks, executor)


def _with_file(path: str, task: Request) -> Int8s:
    return embed_words(encoder_at(path), *task)


def _with_bytes(name: str, task: Request, data: bytes) -> Int8s:
    return embed_words(kept_encoder(name, data), *task)
