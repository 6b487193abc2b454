"""The text of mail headers and bodies: charset labels, encoded words and flowed lines."""

import base64
import binascii
import codecs
import re
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message

from trigram_index.base.decoding import STRAY_BYTE, fitting_codec, open_text

# Labels that Python lacks, and the supersets that mail programs mean by Python's codecs.
_CHARSETS = {
    "iso-8859-6-i": "iso8859-6", "iso-8859-6-e": "iso8859-6", "iso-8859-8-i": "iso8859-8",
    "iso-8859-8-e": "iso8859-8", "windows-31j": "cp932", "unicode-1-1-utf-7": "utf-7",
    "iso8859-1": "cp1252", "iso8859-9": "cp1254", "iso8859-11": "cp874", "tis-620": "cp874",
    "gb2312": "gb18030", "gbk": "gb18030", "big5": "big5hkscs", "euc_kr": "cp949",
    "shift_jis": "cp932", "iso2022_jp": "iso2022_jp_ext",
}  # fmt: skip
_CODE_PAGE = re.compile(r"^(?:cp|win|windows|ibm|ms)[-_]?(?=\d+$)")
_WORD = r"=\?[^?\s]+\?[bq]\?[^?]*\?="
# Neighbouring words are decoded together, since a character may be split between them.
_ENCODED_WORDS = re.compile(rf"{_WORD}(?:\s*{_WORD})*", re.IGNORECASE)
_PARAMETER_CHARSET = re.compile(r"""(\*="?)([\w.:-]+)(?='[\w-]*')""")  # RFC 2231
_JIS_ESCAPE = "\x1b$"


def codec_of(label: str | None) -> str | None:
    """The codec for a charset label. None if it is unknown, or ASCII, which is often untrue."""
    label = (label or "").lower().partition("*")[0].strip().removeprefix("x-")
    for spelling in _CHARSETS.get(label, label), _CODE_PAGE.sub("cp", label):
        try:
            "".encode(spelling)  # Refuses codecs that are not for text, such as "zip".
        except (LookupError, ValueError):
            continue
        name = codecs.lookup(spelling).name
        return None if name == "ascii" else _CHARSETS.get(name, name)
    return None


def decode_text(data: bytes, label: str | None, encoding: str | None) -> str:
    """By the label, else the user's encoding, else detection. Bytes that don't fit are U+FFFD."""
    codec = codec_of(label) or open_text(data, encoding).encoding
    return data.decode(codec, "replace")


def recode_headers(part: Message, label: str | None, encoding: str | None) -> None:
    """Rewrites headers in the charsets that Python's parser reads right.

    Raw 8-bit text that is not UTF-8 is taken to be in the body's charset, `label`.
    """

    def as_utf8(words: re.Match[str]) -> str:
        try:
            pieces = decode_header(words[0])
        except (HeaderParseError, binascii.Error):
            return words[0]
        text = "".join(
            piece if isinstance(piece, str) else decode_text(piece, charset, encoding)
            for piece, charset in pieces
        )
        return f"=?utf-8?b?{base64.b64encode(text.encode(errors='replace')).decode()}?="

    def recoded(name: str, raw: str) -> str:
        value = _raw_text(raw, label, encoding)
        if "=?" in value:
            value = _ENCODED_WORDS.sub(as_utf8, value)
        if "*=" in value and name.lower().startswith("content-"):
            value = _PARAMETER_CHARSET.sub(
                lambda match: match[1] + (codec_of(match[2]) or match[2]), value
            )
        return value

    before = list(part.raw_items())
    after = [(name, recoded(name, value)) for name, value in before]
    if after != before:
        for name, _ in before:
            del part[name]
        for name, value in after:
            part.set_raw(name, value)


def _raw_text(value: str, label: str | None, encoding: str | None) -> str:
    if not STRAY_BYTE.search(value) and _JIS_ESCAPE not in value:
        return value
    data = value.encode(errors="surrogateescape")
    first = "iso2022_jp_ext" if _JIS_ESCAPE in value else "utf-8"
    return decode_text(data, fitting_codec(data, first, codec_of(label)), encoding)


def unflow(text: str, delete_space: bool) -> str:
    """Joins the lines of ``format=flowed`` (RFC 3676), where a last space marks a soft break.

    >>> unflow("> pass \\n> port\\nlost", delete_space=True)
    '> passport\\nlost'
    """
    pieces: list[str] = []
    open_depth = None  # the quote depth of the line before, if it was flowed
    for line in text.split("\n"):
        depth = len(line) - len(line.lstrip(">"))
        content = line[depth:].removeprefix(" ")
        signature = content == "-- "
        if depth != open_depth or signature:
            pieces.append("\n" + (">" * depth + " " if depth else ""))
        flowed = content.endswith(" ") and not signature
        pieces.append(content[:-1] if flowed and delete_space else content)
        open_depth = depth if flowed else None
    return "".join(pieces)[1:]
