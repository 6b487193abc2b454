"""JSON Lines: a record on each line."""

import json

from trigram_index.base.decoding import has_stray_bytes, open_text
from trigram_index.readers.file import File, ReadResults
from trigram_index.readers.formats.records import Records

# People's exports have raw tabs in their strings.
DECODER = json.JSONDecoder(strict=False)


def read(file: File) -> ReadResults:
    text = open_text(file.data, file.options.encoding)
    records = Records(file, has_stray_bytes(text))
    yield from records.resume(
        lambda start: open_text(start.data, file.options.encoding).encoding == text.encoding
    )
    for number, line in enumerate(text, 1):
        # Files that were joined have a byte order mark at each seam.
        if not (line := line.strip().strip("\ufeff\x1a")):
            continue
        try:
            record = DECODER.decode(line)
        except json.JSONDecodeError as error:
            yield records.bad(f"line {number}, column {error.pos + 1}", f"not JSON: {error.msg}")
        except (RecursionError, ValueError):
            yield records.bad(f"line {number}", "nested too deeply, or has too long a number")
        else:
            yield from records.from_object(record, f"line {number}")
    yield from records.finish()
