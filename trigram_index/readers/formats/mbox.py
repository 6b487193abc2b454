"""An mbox file: messages end to end, each after a line that starts with ``From``."""

import re
from itertools import pairwise

from trigram_index.base.document import Document
from trigram_index.base.errors import ReadError
from trigram_index.readers.file import File, ReadResults, Resumed, read_inside
from trigram_index.text.dates import mail_date

# Python's `mailbox` needs a path, and would also cut a message at "From here on" in its text.
_SEPARATOR = re.compile(rb"(?m)^(?:\xef\xbb\xbf)?From [^\n]*\n(?=[!-9;-~]+:)")
# A separator's time follows a weekday and a date, or else an address and a date in any form.
_DATED = re.compile(rb"(?: \w{3},? +(?:\w{3} +\d+|\d+ \w{3} \d+) +|^From [^ @]+@.*)\d\d?:\d\d")
# Thunderbird keeps a deleted message, with bit 8 set, until the folder is compacted.
_DELETED = re.compile(rb"(?:[^\r\n]+\r?\n)*?X-Mozilla-Status: \w{3}[89a-fA-F]")
_ARRIVAL = re.compile(rb"\w{3} \w{3} +\d+ \d\d:[ -~]*\d{4}")
_ESCAPED = re.compile(rb"\n>(?=>*From )")


def read(file: File) -> ReadResults:
    lines = list(_SEPARATOR.finditer(file.data))
    if lines and _DATED.search(lines[0][0]):
        # This writer dates its separators, so several words with no date are a message's own.
        lines = [one for one in lines if _DATED.search(one[0]) or len(one[0].split()) <= 2]
    spans = [one.span() for one in lines]
    if file.data[: spans[0][0] if spans else None].strip():
        yield ReadError(f"{file.name}: not an mbox, or its start is damaged: no From line is first")
    known = file.known.size if file.known else 0
    first_new = next((line for line, _ in spans[1:] if line >= known), None)
    if known and first_new and not file.data[known:first_new].strip():
        yield Resumed(file.name)
    else:  # The last old message may itself have grown, and lost an attachment by that.
        known = 0
    for number, ((line, start), (end, _)) in enumerate(pairwise([*spans, (len(file.data), 0)]), 1):
        if end <= known:
            continue
        data = _ESCAPED.sub(b"\n", file.data[start:end])
        if _DELETED.match(data):
            continue
        message = file._replace(name=f"{file.name}#{number}", data=data)
        arrived = _ARRIVAL.search(file.data, line, start)
        for result in read_inside(message, "eml"):
            if arrived and isinstance(result, Document) and not result.stated_date:
                date = mail_date(arrived[0].decode())
                result = result._replace(date=date, date_is_mtime=False) if date else result
            yield result
