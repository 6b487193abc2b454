"""What reads a kind of file here, so that an index can tell when its text may have changed."""

import sys
from contextlib import suppress
from functools import cache
from importlib import metadata

from trigram_index.readers import kinds


@cache
def fingerprint(extension: str) -> str:
    """The versions of the readers that a file may reach, of their libraries, and of Python."""
    own = [kind for kind in kinds.KINDS if extension in kind.extensions]
    uses = own[0].uses if own else kinds.ANY  # Its first bytes will choose its reader.
    used = [kind for kind in kinds.KINDS if kind in own or kind.name in uses or uses == kinds.ANY]
    versions: list[object] = [sys.version_info[:2], kinds.SHARED_VERSION]
    versions += [(kind.name, kind.extensions, kind.version) for kind in used]
    libraries = {*kinds.SHARED_LIBRARIES, *(kind.library for kind in used if kind.library)}
    return repr([*versions, *map(_release, sorted(libraries))])


@cache
def _release(library: str) -> str:
    with suppress(metadata.PackageNotFoundError):
        return f"{library} {metadata.version(library)}"
    return ""
