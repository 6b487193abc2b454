"""A few words on each category, in place of labelled texts."""

import json
import tomllib
import zlib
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


def descriptions_toml(descriptions: Mapping[str, str]) -> bytes:
    """Its first line has a checksum of the rest, which shows whether it has been edited."""
    lines = (f"{json.dumps(name)} = {json.dumps(words)}\n" for name, words in descriptions.items())
    return _with_heading("".join(lines).encode())


def is_unedited(path: Path) -> bool:
    with path.open("rb") as file:
        data = file.read(1 << 20)
    return data == _with_heading(data.partition(b"\n")[2])


def _with_heading(lines: bytes) -> bytes:
    advice = "Rename, merge or drop these topics, then give this file to train --descriptions."
    return f"# {advice} {zlib.crc32(lines):08x}\n".encode() + lines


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
