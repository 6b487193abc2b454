"""What reads files in this install, so that an index can tell when their text may have changed."""

import hashlib
import sys
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path

from trigram_index.base import decoding
from trigram_index.base import language_codes as codes

# The distributions whose release can change the text that a file gives.
LIBRARIES = (
    "babel", "chardet", "cmarkgfm", "feedparser", "firecrawl-anydoc", "langcodes", "lxml",
    "pypdfium2",
)  # fmt: skip


@cache
def readers_fingerprint() -> str:
    """A digest of the readers' code, their libraries' versions, and Python's, which parses mail."""
    digest = hashlib.sha256(repr(sys.version_info[:2]).encode())
    helpers = (Path(str(module.__file__)) for module in (codes, decoding))
    for path in (*sorted(Path(__file__).parent.rglob("*.py")), *helpers):
        digest.update(path.read_bytes())
    for library in LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            digest.update(f"{library} {metadata.version(library)}".encode())
    return digest.hexdigest()[:16]
