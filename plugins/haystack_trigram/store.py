"""A connection's index: its settings, and opening, replacing and writing it."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, cached_property

from django.core.exceptions import ImproperlyConfigured
from haystack.exceptions import SearchBackendError
from whoosh import fields
from whoosh.filedb.filestore import RamStorage
from whoosh.util.filelock import try_for

import trigram_index as ti
import whoosh_trigram as wt
from haystack_trigram.documents import Options
from trigram_index.base.errors import FormatError
from trigram_index.base.types import StrPath
from whoosh_trigram.schema import tag_fields
from whoosh_trigram.searcher.searcher import Searcher
from whoosh_trigram.settings import OPTIONS, search_settings
from whoosh_trigram.writer.writer import Writer

_LOCK_SECONDS = 60
_Loaders = dict[str, Callable[[StrPath], object]]
_LOADERS: _Loaders = {"rules": ti.Rules.load, "model": ti.load_model, "table": ti.load_table}
_REBUILD = "run manage.py rebuild_index"
# Haystack makes a backend for each thread. These let the threads share what is open.
_latest_searcher = cache(wt.LatestSearcher)
_in_memory: dict[str, wt.TaggedIndex] = {}


class Store:
    """The index in the folder `path`, or in memory if that is None."""

    def __init__(
        self, alias: str, path: str | None, settings: Options, schema: fields.Schema, tags: Options
    ) -> None:
        self._alias, self._settings, self._schema = alias, settings, schema
        self._path, self._tag_fields = path and os.path.abspath(path), tags
        self._timeout, self._configured = settings.get("TIMEOUT", _LOCK_SECONDS), False
        self._cross_language = settings.get("CROSS_LANGUAGE") or False

    @cached_property
    def index(self) -> wt.TaggedIndex:
        """It is made if there is none."""
        if self._path is None:
            return _in_memory.get(self._alias) or self._create(replace=True)
        try:
            return wt.open_dir(self._path)
        except wt.NoIndexError:
            self._when_unlocked(replace=False)
            return self.index
        except FormatError as error:
            message = f"{_REBUILD}, since the index can't be used: {error}"
            raise SearchBackendError(message) from None

    def searcher(self) -> Searcher:
        """Of the latest commit, whichever process made it."""
        index = self.index
        return index.searcher() if self._path is None else _latest_searcher(self._path).get()

    def replace(self) -> None:
        """Start an empty index with today's fields and settings. Other files are left alone."""
        self._when_unlocked(replace=True)

    @contextmanager
    def deleter(self) -> Iterator[Writer]:
        with self.index.writer(timeout=self._timeout) as writer:
            yield writer

    @contextmanager
    def writer(self) -> Iterator[Writer]:
        """It first gives the index any fields and settings that the site has gained."""
        with self.deleter() as writer:
            if list(tag_fields(writer.schema)) != list(self._tag_fields.values()):
                raise SearchBackendError(f"{_REBUILD}, since the tags' fields have other names")
            for name, field in self._schema.items():
                if name not in writer.schema:
                    writer.add_field(name, field)
                elif type(field) is not type(writer.schema[name]):
                    raise SearchBackendError(f"{_REBUILD}, since the field {name!r} has changed")
            if not self._configured:
                writer.configure(**self._options)
                writer.change_search_settings(search_settings(self._cross_language, None))
            yield writer
        self._configured = True

    @cached_property
    def _options(self) -> Options:
        """`create_in`'s options, from the settings of the same names in capitals."""
        options = {name: self._settings.get(name.upper(), OPTIONS[name]) for name in OPTIONS}
        for name, load in _LOADERS.items():
            try:
                if isinstance(options[name], str | os.PathLike):
                    options[name] = load(options[name])
                elif name == "rules" and isinstance(options[name], dict):
                    options[name] = ti.Rules(options[name])
            except (OSError, ti.TrigramError) as error:
                message = f"{name.upper()} of the connection {self._alias!r}: {error}"
                raise ImproperlyConfigured(message) from error
        return options

    def _when_unlocked(self, replace: bool) -> None:
        def created() -> bool:
            with suppress(wt.LockedError):
                self._create(replace)
                return True
            if not replace and self._path:
                with suppress(wt.NoIndexError):  # Another process may have just made it.
                    self.index = wt.open_dir(self._path)
                    return True
            return False

        if not try_for(created, timeout=self._timeout):
            raise SearchBackendError(f"{self._path}: the index is locked by another writer")

    def _create(self, replace: bool) -> wt.TaggedIndex:
        options = {**self._options, **self._tag_fields, "cross_language": self._cross_language}
        if self._path is None:
            self.index = wt.create_in(RamStorage(), self._schema, **options)
            _in_memory[self._alias] = self.index
        else:
            self.index = wt.create_in(self._path, self._schema, replace=replace, **options)
        return self.index
