"""What has become of a file that the index holds, and that a walk of its source didn't give."""

import errno
import os
import stat
from enum import Enum, auto
from functools import cache
from typing import NamedTuple

from trigram_index.readers.walk.folders import is_hidden
from trigram_index.readers.walk.paths import lineage

_NOT_FOUND = errno.ENOENT, errno.ENOTDIR, errno.ELOOP


class State(Enum):
    THERE = auto()
    BEHIND_LINK = auto()  # Its path leads to a file, by way of a link.
    GONE = auto()  # It was removed, or is no longer a file.
    EMPTIED = auto()  # It is missing from a folder that has no files, as after an unmount.
    DANGLING = auto()  # It is missing behind a link that leads nowhere.
    UNREADABLE = auto()


class Presence(NamedTuple):
    state: State
    place: str  # the nearest thing on its path that exists


class Survey:
    """It looks into each folder once. `index_folder` doesn't count as content."""

    def __init__(self, index_folder: str) -> None:
        self._index_folder = index_folder
        self.has_files = cache(self._has_files)
        self.presence = cache(self._presence)

    def _presence(self, path: str) -> Presence:
        try:
            if not stat.S_ISREG(os.stat(path).st_mode):
                return Presence(State.GONE, path)
            linked = os.path.realpath(path) != path
            return Presence(State.BEHIND_LINK if linked else State.THERE, path)
        except OSError as error:
            if error.errno not in _NOT_FOUND:
                return Presence(State.UNREADABLE, path)
        place = next(filter(os.path.lexists, lineage(path)), None)
        if place is None:  # A drive or a share is missing.
            return Presence(State.EMPTIED, path)
        if not os.path.exists(place):
            return Presence(State.DANGLING, place)
        try:
            return Presence(State.GONE if self.has_files(place) else State.EMPTIED, place)
        except OSError:
            return Presence(State.UNREADABLE, place)

    def _has_files(self, place: str) -> bool:
        """Whether it is a file or holds one, at any depth, that isn't hidden."""
        if not os.path.isdir(place):
            return True
        folders = []
        with os.scandir(place) as children:
            for child in children:
                if child.path != self._index_folder and not is_hidden(child.path):
                    if not child.is_dir(follow_symlinks=False):
                        return True
                    folders.append(child.path)
        return any(os.access(one, os.R_OK | os.X_OK) and self.has_files(one) for one in folders)
