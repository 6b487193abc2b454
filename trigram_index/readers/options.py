"""How files are chosen and read."""

from collections.abc import Sequence
from dataclasses import dataclass

from trigram_index.base.errors import PassedOver, TrigramError


@dataclass(frozen=True)
class ReadOptions:
    """How `read_documents` and its relatives choose files and read them.

    `encoding` and `format` replace detection. Each `*_column` names the column or JSON key that
    holds that part of a record. `ignore_columns` are treated as absent, and `keep_columns` go to
    `Document.fields`. `include` and `exclude` are glob patterns for the files in folders. Column
    names and patterns match in any letter case.
    """

    encoding: str | None = None
    format: str | None = None  # an extension to read every file as, such as "csv"
    text_column: str | None = None
    id_column: str | None = None
    title_column: str | None = None
    category_column: str | None = None
    language_column: str | None = None
    ignore_columns: Sequence[str] = ()
    keep_columns: Sequence[str] = ()
    include: Sequence[str] = ()
    exclude: Sequence[str] = ()
    follow_links: bool = False  # also those that lead out of the sources, or to hidden files
    date_column: str | None = None
    date_order: str | None = None  # "dmy", "mdy" or "ymd", for a column that leaves it in doubt
    ocr: bool = False  # whether Tesseract reads pictures, and a PDF's pages that give no text

    def __post_init__(self) -> None:
        if self.date_order not in (None, "dmy", "mdy", "ymd"):
            raise TrigramError(f"the date order is 'dmy', 'mdy' or 'ymd', not {self.date_order!r}")
        for name in ("ignore_columns", "keep_columns", "include", "exclude"):
            given = getattr(self, name)
            object.__setattr__(self, name, (given,) if isinstance(given, str) else tuple(given))
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise TrigramError(f"unknown encoding {self.encoding!r}") from None


SCANS = ["png", "jpg", "jpe", "jpeg", "tif", "tiff"]
_EXTENSIONS = {
    "a picture": "avif bmp cr2 dng emf eps gif heic heif icns ico jp2 jpe jpeg jpg jxl nef pbm pgm"
    " png ppm psd tga tif tiff webp wmf xbm xcf xpm",
    "a drawing": "dia dwg dxf svg svgz",
    "sound or video": "3gp aac aif aiff avi flac flv m4a m4v mid mkv mov mp3 mp4 mpeg mpg oga ogg"
    " ogv opus swf wav webm wma wmv",
    "a font": "eot otf pfb ttc ttf woff woff2",
    "a style sheet or a script": "cjs css js less mjs sass scss",
    "a program": "apk class deb dll dmg dylib exe jar msi o pyc pyd pyo rpm wasm whl",
}
_KINDS = {extension: kind for kind, listed in _EXTENSIONS.items() for extension in listed.split()}


def passed_over(name: str, extension: str, ocr: bool = False) -> PassedOver | None:
    """What to report in place of a file that is no document.

    >>> print(passed_over("logo.png", "png"))
    logo.png: a picture
    """
    if extension not in _KINDS or (ocr and extension in SCANS):
        return None
    return PassedOver(f"{name}: {_KINDS[extension]}", name, extension)
