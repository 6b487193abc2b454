"""JSON Lines, and JSON that is one record, a list of them, or an object with one such list."""

import json
from collections.abc import Iterable, Iterator

from trigram_index.base.decoding import has_stray_bytes, open_text
from trigram_index.base.errors import ReadError
from trigram_index.readers.file import File, ReadResults
from trigram_index.readers.formats.records import Records, has_text_column

# People's exports have raw tabs in their strings.
_DECODER = json.JSONDecoder(strict=False)


def json_lines(text: Iterable[str]) -> Iterator[tuple[int, str, object]]:
    """The number and text of each line that is not blank, and its value or else the error."""
    for number, line in enumerate(text, 1):
        # Files that were joined have a byte order mark at each seam.
        if line := line.strip().strip("\ufeff\x1a"):
            try:
                yield number, line, _DECODER.decode(line)
            except (ValueError, RecursionError) as error:
                yield number, line, error


def read_json_lines(file: File) -> ReadResults:
    text = open_text(file.data, given := file.options.encoding)
    records = Records(file, has_stray_bytes(text))
    yield from records.resume(lambda start: open_text(start.data, given).encoding == text.encoding)
    for number, _, value in json_lines(text):
        if isinstance(value, json.JSONDecodeError):
            yield records.bad(f"line {number}, column {value.pos + 1}", f"not JSON: {value.msg}")
        elif isinstance(value, Exception):
            yield records.bad(f"line {number}", "nested too deeply, or has too long a number")
        else:
            yield from records.from_object(value, f"line {number}")
    yield from records.finish()


def read_json_file(file: File) -> ReadResults:
    try:
        content = _DECODER.decode(file.text())
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":
            location = f"line {error.lineno}, column {error.colno}"
            raise ReadError(f"{file.name}: {location}: not JSON: {error.msg}") from None
        yield from read_json_lines(file)  # Many tools give JSON Lines this extension.
        return
    if isinstance(content, dict) and not has_text_column(content, file.options):
        lists = [name for name, value in content.items() if isinstance(value, list)]
        lists = [name for name in lists if any(isinstance(one, dict) for one in content[name])]
        if len(lists) > 1:
            rivals = ", ".join(map(repr, lists))
            raise ReadError(f"{file.name}: the records could be in any of {rivals}")
        content = content[lists[0]] if lists else content
    records = Records(file)
    for number, record in enumerate(content if isinstance(content, list) else [content], 1):
        yield from records.from_object(record, f"record {number}")
    yield from records.finish()
