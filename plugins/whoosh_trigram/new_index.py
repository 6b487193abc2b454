"""A new index in a folder that holds nothing else, which goes again if its first commit fails."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from whoosh import fields

from trigram_index.base.errors import TrigramError
from trigram_index.base.types import StrPath
from whoosh_trigram.index import DEFAULT_NAME, OWN_FILES, LockedError, TaggedIndex, create_in

# What a first run that was killed can leave, and what systems put in an empty folder.
_LEFTOVER = re.compile(
    rf"{DEFAULT_NAME}_WRITELOCK|_{DEFAULT_NAME}_0\.toc\.[\d.]+|trigram-{DEFAULT_NAME}-\w+-\w+"
    rf"|{DEFAULT_NAME}\.tmp|lost\+found|\.DS_Store"
)


@contextmanager
def new_index(folder: StrPath, schema: fields.Schema, **options: Any) -> Iterator[TaggedIndex]:
    """It is for its owner alone, since it will hold the text of files that others can't read."""
    existed = os.path.exists(folder)
    if existed and not (
        os.path.isdir(folder) and all(map(_LEFTOVER.fullmatch, os.listdir(folder)))
    ):
        raise TrigramError(
            f"{folder}: holds other files; choose a new or empty folder for the index"
        )
    ix = create_in(folder, schema, replace=False, **options)
    try:
        with suppress(PermissionError):  # Some file systems have no modes.
            for name in os.listdir(folder):
                if name.startswith(OWN_FILES):  # Later files take after these.
                    os.chmod(os.path.join(folder, name), 0o600)
            os.chmod(folder, 0o700)
        yield ix
    except BaseException as error:
        if not isinstance(error, LockedError) and ix.latest_generation() == 0:
            # The table of contents goes last, so that what is left is always an index or nothing.
            for name in sorted(os.listdir(folder), key=lambda name: name.endswith(".toc")):
                if name.startswith(OWN_FILES):
                    os.remove(os.path.join(folder, name))
            if not existed and not os.listdir(folder):
                os.rmdir(folder)
        raise
