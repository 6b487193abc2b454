"""How an index tags: its options, and its own copies of the rules, model and language table.

The options are a plain dict in the schema, so they change in the same commit as the documents. A
copy is a file named by its content, such as ``trigram-MAIN-rules-9f2c61d0b7a4e385``, which the
options name. It is written before that commit and removed after the last one that names it.
"""

import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from trigram_index.base.archive import Saved
from trigram_index.base.errors import FormatError, TrigramError
from trigram_index.base.language_codes import UNDETERMINED, language_code
from whoosh_trigram.schema import (
    CategoryFilter,
    LanguageFilter,
    TaggedSchema,
    tagged_fields,
    upgraded_schema,
)

if TYPE_CHECKING:
    from trigram_index.tagging.tagger import Tagger

# What decides tags, and each one's default.
OPTIONS: dict[str, Any] = {
    "rules": None,
    "model": None,
    "table": None,
    "identifier": "table",
    "profile_size": None,
    "languages": None,
    "min_confidence": 0.0,
    "fallback": UNDETERMINED,
}
_COPIED = ("rules", "model", "table")
_KEPT_TAGGERS = 4
_taggers: dict[str, "Tagger"] = {}


class Recipe(NamedTuple):
    """All that another process needs to tag as an index does."""

    options: dict[str, Any]
    copies: dict[str, bytes]  # by option

    @classmethod
    def of(cls, storage: Any, schema: Any) -> "Recipe":
        options = {name: settings_of(schema)[name] for name in OPTIONS}
        return cls(
            options, {name: read_copy(storage, options[name]) for name in _COPIED if options[name]}
        )

    def changed(self, indexname: str, changes: Mapping[str, Any]) -> "Recipe":
        """With other options, which are checked. Rules, a model or a table may be bytes."""
        if unknown := set(changes) - set(OPTIONS):
            raise TypeError(
                f"unknown option {min(unknown)!r}; the options are {', '.join(OPTIONS)}"
            )
        options, copies = {**self.options, **changes}, dict(self.copies)
        for name in set(_COPIED).intersection(changes):
            copies.pop(name, None)
            if (value := changes[name]) is not None:
                if not (isinstance(value, bytes | Saved)):
                    raise TypeError(
                        f"{name} must be loaded first, and not a {type(value).__name__}"
                    )
                copies[name] = value if isinstance(value, bytes) else value.packed
                options[name] = copy_name(indexname, name, copies[name])
        if (given := changes.get("languages")) is not None:
            options["languages"] = sorted(
                set(map(language_code, [given] if isinstance(given, str) else given))
            )
        if options["fallback"] != UNDETERMINED:
            options["fallback"] = language_code(options["fallback"])
        recipe = Recipe(options, copies)
        recipe.tagger()
        return recipe

    def save(self, storage: Any, schema: Any) -> None:
        for name, data in self.copies.items():
            write_copy(storage, self.options[name], data)
        settings_of(schema).update(self.options)

    def tagger(self) -> "Tagger":
        from trigram_index import Rules, Tagger
        from trigram_index.tagging.methods import (
            make_identifier,
            model_from_bytes,
            table_from_bytes,
        )

        key = json.dumps(self.options, sort_keys=True)
        if (tagger := _taggers.get(key)) is None:
            readers: dict[str, Any] = {
                "rules": Rules.from_bytes,
                "model": model_from_bytes,
                "table": table_from_bytes,
            }
            loaded = {
                **self.options,
                **{
                    name: readers[name](data, self.options[name])
                    for name, data in self.copies.items()
                },
            }
            rules, model = loaded.pop("rules"), loaded.pop("model")
            if len(_taggers) >= _KEPT_TAGGERS:
                _taggers.clear()
            tagger = _taggers[key] = Tagger(rules, model, make_identifier(**loaded))
        return tagger


def settings_of(schema: Any) -> dict[str, Any]:
    if not isinstance(schema, TaggedSchema):
        raise TrigramError(
            "this index has no tags: make one with whoosh_trigram.create_in, or convert this one"
        )
    return schema.settings


def options_in_analyzers(schema: Any) -> list[tuple[str, Any]]:
    found: list[tuple[str, Any]] = []
    for part in (part for name in tagged_fields(schema) for part in schema[name].parts):
        if isinstance(part, LanguageFilter):
            found += part.options().items()
        elif isinstance(part, CategoryFilter):
            found += [(name, vars(part)[name]) for name in ("rules", "model") if vars(part)[name]]
    return found


def copy_name(indexname: str, kind: str, data: bytes) -> str:
    return f"trigram-{indexname}-{kind}-{_digest(data)}"


def write_copy(storage: Any, name: str, data: bytes) -> None:
    """A copy that a crash left half written is written again; a whole one is left alone."""
    with suppress(FormatError):
        read_copy(storage, name)
        return
    with storage.create_file(name) as file:
        file.write(data)


def read_copy(storage: Any, name: str) -> bytes:
    data = b""
    if storage.file_exists(name):
        with storage.open_file(name) as file:
            data = file.read()
    if not name.endswith(_digest(data)):
        raise FormatError(f"{getattr(storage, 'folder', 'index')}: {name} is missing or damaged")
    return data


def remove_unused_copies(storage: Any, indexname: str, schema: Any) -> None:
    used = [
        value for value in settings_of(upgraded_schema(schema)).values() if isinstance(value, str)
    ]
    for name in storage.list():
        if name.rsplit("-", 2)[0] == f"trigram-{indexname}" and name not in used:
            with suppress(OSError):
                storage.delete_file(name)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
