"""A few words on each category, in place of labelled texts."""

import tomllib
from collections.abc import Mapping
from pathlib import Path

from trigram_index.base.document import category_names
from trigram_index.base.errors import TrigramError
from trigram_index.base.types import StrPath


def load_descriptions(path: StrPath) -> dict[str, str]:
    """Read a TOML file that has ``name = 'a few words'`` on each line."""
    try:
        descriptions = checked_descriptions(tomllib.loads(Path(path).read_text("utf-8-sig")))
    except (UnicodeError, tomllib.TOMLDecodeError, TrigramError) as error:
        raise TrigramError(
            f"{path}: {error}; write name = 'a few words' on each line, in UTF-8, and quote a "
            "name that has more than ASCII letters, digits, - and _"
        ) from error
    if not descriptions:
        raise TrigramError(f"{path}: describes no category")
    return descriptions


def checked_descriptions(descriptions: Mapping[str, object]) -> dict[str, str]:
    checked: dict[str, str] = {}
    for key, text in descriptions.items():
        if not isinstance(text, str) or not text.strip():
            raise TrigramError(f"the description of {key!r} is not a string of words")
        names = category_names([key])
        if not names or names[0] in checked:
            raise TrigramError(f"the category name {key!r} is empty or repeated")
        checked[names[0]] = text
    return checked
