"""JSON: one record, a list of them, or an object that has one such list."""

import json

from trigram_index.base.errors import ReadError
from trigram_index.readers.file import File, ReadResults
from trigram_index.readers.formats import json_lines
from trigram_index.readers.formats.records import Records, column_key, text_names


def read(file: File) -> ReadResults:
    try:
        content = json_lines.DECODER.decode(file.text())
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":
            location = f"line {error.lineno}, column {error.colno}"
            raise ReadError(f"{file.name}: {location}: not JSON: {error.msg}") from None
        yield from json_lines.read(file)  # Many tools give JSON Lines this extension.
        return
    if isinstance(content, dict) and set(map(column_key, content)).isdisjoint(
        text_names(file.options)
    ):
        lists = [
            name
            for name, value in content.items()
            if isinstance(value, list) and any(isinstance(one, dict) for one in value)
        ]
        if len(lists) > 1:
            raise ReadError(
                f"{file.name}: the records could be in any of {', '.join(map(repr, lists))}"
            )
        content = content[lists[0]] if lists else content
    records = Records(file)
    for number, record in enumerate(content if isinstance(content, list) else [content], 1):
        yield from records.from_object(record, f"record {number}")
    yield from records.finish()
