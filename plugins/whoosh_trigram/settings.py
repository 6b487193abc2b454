"""An index's settings: its options, and its own copies of the rules, model and language table.

The options are a plain dict in the schema, so they change in the same commit as the documents. A
copy is a file named by its content, such as ``trigram-MAIN-rules-9f2c61d0b7a4e385``, which the
options name. It is written before that commit and removed after the last one that names it.

A model's encoder is named under `MODEL_ENCODER`. It is a container, which checks its own pages.
Two settings change searches and no tags: `CROSS_LANGUAGE`, a boolean, and `SYNONYMS`, their text.
"""

import hashlib
import json
import os
import secrets
import threading
import warnings
from collections.abc import Callable, Hashable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypedDict

from whoosh import fields
from whoosh.filedb.filestore import FileStorage, Storage

from trigram_index.base.archive import Extensible, Saved
from trigram_index.base.errors import DamagedIndexError, FormatError, TrigramError
from trigram_index.base.language_codes import UNDETERMINED, language_code
from whoosh_trigram.codec.storage import map_file, read_file, remove_leftovers
from whoosh_trigram.migrations.schemas import OBSOLETE_FILES
from whoosh_trigram.schema import TaggedSchema, add_confidences, add_encodings

if TYPE_CHECKING:
    from trigram_index import Classifier, Identifier, LanguageTable, Rules, ScoredSearches, Tagger
    from trigram_index.embeddings.encoder import Encoder
    from trigram_index.translation.synonyms import Synonyms, SynonymSource

_CATEGORY_OPTIONS = "rules", "model", "min_category_confidence"
_IDENTIFIER_OPTIONS = {
    "table": None,
    "identifier": "table",
    "profile_size": None,
    "languages": None,
    "min_confidence": 0.0,
    "fallback": UNDETERMINED,
}
# What decides tags, and each one's default.
OPTIONS: dict[str, Any] = dict.fromkeys(_CATEGORY_OPTIONS) | _IDENTIFIER_OPTIONS
CROSS_LANGUAGE, SYNONYMS, MODEL_ENCODER = "cross_language", "synonyms", "model_encoder"
_COPY_PREFIX = "trigram-"
_COPIED = ("rules", "model", "table", "identifier")
_KEPT_TAGGERS = 4
_taggers: dict[str, "Tagger"] = {}
_loading = threading.RLock()  # Threads that want a tagger at once share one.
# Loading a model takes far longer than opening a searcher, so searchers share their encoders.
_KEPT_ENCODERS = 2
_opened: dict[Hashable, "Encoder"] = {}


class TagOptions(TypedDict, total=False):
    """What decides an index's tags: see `create_in`."""

    rules: "Rules | None"
    model: "Classifier | None"
    identifier: "str | Identifier"
    table: "LanguageTable | ScoredSearches | None"
    profile_size: int | None
    languages: Iterable[str] | None
    min_confidence: float
    fallback: str
    min_category_confidence: float | None


class Keep(Enum):
    KEEP = "keep"


KEEP = Keep.KEEP


@dataclass(frozen=True)
class StoredEncoder:
    """An index's encoder, which is mapped when this is called. It pickles as its path alone."""

    name: str
    source: Storage | str | bytes | None  # where it is: a storage, a path or the file's content

    def __call__(self) -> "Encoder":
        from trigram_index.embeddings.encoder import Encoder

        key: Hashable = self.name
        source = self.source
        if path := self.path:
            status = os.stat(path)  # `restore` replaces a damaged file under the same name.
            key = self.name, status.st_dev, status.st_ino, status.st_mtime_ns
            source = FileStorage(os.path.dirname(path))
        if (encoder := _opened.get(key)) is None:
            if len(_opened) >= _KEPT_ENCODERS:
                _opened.clear()
            data = source if isinstance(source, bytes) else map_file(source, self.name)
            encoder = _opened[key] = Encoder(data)
        return encoder

    @property
    def path(self) -> str | None:
        if isinstance(self.source, FileStorage):
            return os.path.abspath(os.path.join(self.source.folder, self.name))
        return self.source if isinstance(self.source, str) else None

    @property
    def place(self) -> str:
        """What tells this copy from others of the same encoder."""
        return "sent" if isinstance(self.source, bytes) else self.path or str(id(self.source))

    def __reduce__(self) -> tuple[object, ...]:
        return StoredEncoder, (self.name, self.path)


def put_encoder(storage: Storage, indexname: str, encoder: "Encoder") -> str:
    """Copy an encoder in, unless it is there, and return its file's name. Hold the write lock."""
    name = f"{_COPY_PREFIX}{indexname}-encoder-{encoder.digest}"
    if not storage.file_exists(name):
        draft = f"{indexname}_{secrets.token_hex(8)}.part"  # A kill leaves no half of `name`.
        with storage.create_file(draft) as file:
            file.write(encoder.data)
        storage.rename_file(draft, name)
    return name


class Recipe(NamedTuple):
    """All that another process needs to tag as an index does."""

    options: dict[str, Any]
    copies: dict[str, bytes]  # by option
    encoder: "Callable[[], Encoder] | None" = None  # Without it, a model fetches its own.

    @classmethod
    def of(cls, storage: Storage, schema: fields.Schema) -> "Recipe":
        settings = settings_of(schema)
        options = {name: settings.get(name, default) for name, default in OPTIONS.items()}
        copied = (name for name in _COPIED if str(options[name]).startswith(_COPY_PREFIX))
        copies = {name: read_copy(storage, options[name]) for name in copied}
        encoder = settings.get(MODEL_ENCODER)
        return cls(options, copies, StoredEncoder(encoder, storage) if encoder else None)

    def changed(self, indexname: str, changes: Mapping[str, Any]) -> "Recipe":
        """With other options, which are checked. Rules, a model or a table may be bytes."""
        if unknown := min(changes.keys() - OPTIONS, default=None):
            raise TypeError(f"unknown option {unknown!r}; the options are {', '.join(OPTIONS)}")
        changes = _with_identifier_options(changes)
        options, copies = {**self.options, **changes}, dict(self.copies)
        for name in set(_COPIED).intersection(changes):
            copies.pop(name, None)
            value = changes[name]
            if isinstance(value, bytes | Saved):
                copies[name] = value if isinstance(value, bytes) else value.packed
                options[name] = copy_name(indexname, name, copies[name])
            elif value is not None and not (name == "identifier" and isinstance(value, str)):
                raise TypeError(f"{name} must be loaded first, and not a {type(value).__name__}")
        if (given := changes.get("languages")) is not None:
            codes = map(language_code, [given] if isinstance(given, str) else given)
            options["languages"] = sorted(set(codes))
        if options["fallback"] != UNDETERMINED:
            options["fallback"] = language_code(options["fallback"])
        for name in _IDENTIFIER_OPTIONS.keys() - {"identifier"}:
            if "identifier" in copies and options[name] != OPTIONS[name]:
                raise TrigramError(f"give {name} to your identifier itself, not to the index")
        encoder = self.encoder
        if options["model"] != self.options["model"]:
            encoder = getattr(getattr(changes["model"], "text_encoder", None), "load", None)
        recipe = Recipe(options, copies, encoder)
        recipe.tagger()
        return recipe

    def tags_like(self, old: "Recipe", changes: Mapping[str, object]) -> bool:
        """Whether the `changes` that made it from `old` leave the tags as they were.

        Rules, models and tables are compared by their content, and not by their files' bytes.
        """
        return all(
            value == old.options[name] or self._has_same_copy(old, name, changes.get(name))
            for name, value in self.options.items()
        )

    def save(self, storage: Storage, indexname: str, schema: fields.Schema) -> None:
        for name, data in self.copies.items():
            write_copy(storage, self.options[name], data)
        settings = settings_of(schema)
        model = self.tagger().model if self.options["model"] else None
        if model is not None and model.text_encoder is not None:
            add_encodings(schema)
            settings[MODEL_ENCODER] = put_encoder(storage, indexname, model.text_encoder.load())
        else:
            settings.pop(MODEL_ENCODER, None)
        settings.update(self.options)
        self.add_fields(schema)

    def add_fields(self, schema: fields.Schema) -> None:
        """Only an index with a model keeps confidences."""
        if self.options["model"]:
            add_confidences(schema)

    def __reduce__(self) -> tuple[object, ...]:
        # Unpickling a class imports it, which is how a new worker comes to know a user's own.
        tagger = self.tagger()
        parts = [part for part in (tagger.model, tagger.identifier) if part is not None]
        return _unpickled_recipe, (*self, list(map(type, parts)))

    def tagger(self) -> "Tagger":
        from trigram_index import Tagger, make_identifier

        # A tagger opens its encoder late, so it can't serve an index whose copy is elsewhere.
        place = getattr(self.encoder, "place", self.encoder is None)
        key = json.dumps([self.options, place], sort_keys=True)
        with _loading:
            if (tagger := _taggers.get(key)) is None:
                loaded = {**self.options, **{name: self._loaded(name) for name in self.copies}}
                rules, model, least = map(loaded.pop, _CATEGORY_OPTIONS)
                if len(_taggers) >= _KEPT_TAGGERS:
                    _taggers.clear()
                is_copy = "identifier" in self.copies
                identifier = loaded["identifier"] if is_copy else make_identifier(**loaded)
                tagger = Tagger(rules, model, identifier, min_category_confidence=least)
                _taggers[key] = tagger
        return tagger

    def _loaded(self, name: str) -> Any:
        from trigram_index import Identifier, Rules
        from trigram_index.tagging.methods import model_from_bytes, table_from_bytes

        readers: dict[str, Callable[[bytes, str], object]] = {
            "rules": Rules.from_bytes,
            "model": partial(model_from_bytes, encoder=self.encoder),
            "table": table_from_bytes,
            "identifier": Identifier.unpacked,
        }
        return readers[name](self.copies[name], self.options[name])

    def _has_same_copy(self, old: "Recipe", name: str, given: object) -> bool:
        if name not in self.copies or name not in old.copies:
            return False
        try:
            before = old._loaded(name)
        except TrigramError:  # Such as a user's class that is gone.
            return False
        after: Any = given if isinstance(given, Saved) else self._loaded(name)
        if name == "rules":
            return bool(after.says_the_same(before))
        # Saving both again removes what depends on the release or the machine that saved them.
        return type(after) is type(before) and after.to_bytes() == before.to_bytes()


def _unpickled_recipe(*parts: Any) -> Recipe:
    return Recipe(*parts[:-1])


def _with_identifier_options(changes: Mapping[str, Any]) -> Mapping[str, Any]:
    """An identifier object brings all its options, in place of those that the index had."""
    if not isinstance(identifier := changes.get("identifier"), Extensible):
        return changes
    from trigram_index import Identifier
    from trigram_index.tagging.methods import identifier_options

    if not isinstance(identifier, Identifier):
        raise TypeError(f"identifier must be Identifier, not {type(identifier).__name__}")
    brought = identifier_options(identifier) or {"identifier": identifier}
    others = {name: value for name, value in changes.items() if name != "identifier"}
    return {**_IDENTIFIER_OPTIONS, **brought, **others}


def settings_of(schema: fields.Schema) -> dict[str, Any]:
    if not isinstance(schema, TaggedSchema):
        raise TrigramError(
            "this index has no tags: make one with whoosh_trigram.create_in, or convert this one"
        )
    return schema.settings


def search_settings(
    cross_language: bool | None, synonyms: "SynonymSource | None"
) -> dict[str, bool | bytes]:
    """Those that are given, checked, as an index keeps them."""
    settings: dict[str, bool | bytes] = {}
    if cross_language and isinstance(cross_language, str | os.PathLike):
        message = f"cross_language uses no model now, so {cross_language!r} is ignored: give True"
        warnings.warn(message, FutureWarning, stacklevel=3)
    if cross_language is not None:
        settings[CROSS_LANGUAGE] = bool(cross_language)
    if synonyms is not None:
        from trigram_index.translation.synonyms import Synonyms

        # As bytes, since a string among the settings may be taken for the name of a copy.
        settings[SYNONYMS] = "\n".join(Synonyms.load(synonyms).lines).encode()
    return settings


def differing(schema: fields.Schema, settings: Mapping[str, object]) -> list[str]:
    """The names of those `search_settings` that the index doesn't have. Absent is off, or empty."""
    own = settings_of(schema)
    return [name for name in settings if (settings[name] or None) != (own.get(name) or None)]


def is_cross_language(schema: fields.Schema) -> bool:
    return bool(getattr(schema, "settings", {}).get(CROSS_LANGUAGE))


def synonyms_of(schema: fields.Schema) -> "Synonyms | None":
    text = getattr(schema, "settings", {}).get(SYNONYMS)
    return _parsed_synonyms(text) if text else None


@lru_cache(maxsize=8)
def _parsed_synonyms(text: bytes) -> "Synonyms":
    from trigram_index.translation.synonyms import Synonyms

    return Synonyms(text.decode().split("\n"))


def copy_name(indexname: str, kind: str, data: bytes) -> str:
    return f"{_COPY_PREFIX}{indexname}-{kind}-{_digest(data)}"


def write_copy(storage: Storage, name: str, data: bytes) -> None:
    """A copy that a crash left half written is written again; a whole one is left alone."""
    with suppress(FormatError):
        read_copy(storage, name)
        return
    with storage.create_file(name) as file:
        file.write(data)


def read_copy(storage: Storage, name: str) -> bytes:
    data = read_file(storage, name) if storage.file_exists(name) else b""
    if not name.endswith(_digest(data)):
        raise DamagedIndexError(DamagedIndexError.describe(f"{name} is missing or changed"))
    return data


def copy_names(schema: fields.Schema) -> list[str]:
    """The files that the settings name, the model's encoder among them."""
    names = settings_of(schema).values()
    return [name for name in names if isinstance(name, str) and name.startswith(_COPY_PREFIX)]


def remove_unused_files(storage: Storage, indexname: str) -> None:
    """Delete the segments and copies that the latest commit doesn't use. Hold the write lock."""
    schema = remove_leftovers(storage, indexname).schema
    used = {*copy_names(schema), *settings_of(schema).get(OBSOLETE_FILES, ())}
    for name in set(storage.list()) - used:
        if name.rsplit("-", 2)[0] == f"{_COPY_PREFIX}{indexname}":
            with suppress(OSError):
                storage.delete_file(name)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
