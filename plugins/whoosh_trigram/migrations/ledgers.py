"""Older records of an index's sources, as the JSON that `collection.ledger` describes."""

import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from trigram_index.readers.walk.folders import Entry
from trigram_index.readers.walk.paths import STANDARD_INPUT, system_path

Json = dict[str, Any]


def upgraded_ledger(content: Json) -> Json:
    if "targets" not in content:
        return _from_format_1(content)
    if "records" in content["removed"]:
        return content | {"removed": _removals_from_format_2(content["removed"], content["files"])}
    return content


def guessed_digests(
    stamps: Mapping[str, str], entries: Iterable[Entry], digest: Callable[[str], str | None]
) -> dict[str, str]:
    """Format 1 kept no digests, so a file that is gone gets that of one with its size and time."""
    alike: dict[str, dict[str, str]] = {}
    for entry in entries if stamps else ():
        alike.setdefault(_written(entry.stamp), {})[os.path.basename(entry.path)] = entry.path
    return {
        path: digest(by_name.get(os.path.basename(path)) or min(by_name.values())) or ""
        for path, stamp in stamps.items()
        if (by_name := alike.get(_written(stamp)))
    }


def _from_format_1(old: Json) -> Json:
    """It had all of each source's options, and no record of what read a file."""
    options, exclusions, files = {}, {}, {}
    for name, given in old.get("options", {}).items():
        if name not in ("", STANDARD_INPUT):
            root = system_path(name)
            if patterns := given.pop("exclude"):
                exclusions[root] = {pattern: list[str]() for pattern in patterns}
            options[root] = {option: value for option, value in given.items() if value}
    for name, stamp in old.get("stamps", {}).items():
        path, (*times, _, documents) = system_path(name), stamp.split()
        linked = _was_linked(path, int(times[2]))
        files[path] = [" ".join(times), "", int(documents), "", "", linked]
    targets = {root: [root] for root in options}
    return {"options": options, "exclusions": exclusions, "targets": targets, "files": files}


def _removals_from_format_2(old: Json, files: Json) -> Json:
    """It knew a removed document by its text, and by the stamp of its file when that had it."""
    ids, documents = {}, []
    for path, part, own_id, text, stamp in old["records"]:
        if own_id:
            ids[own_id] = path
        else:
            missing = path in files and _written(files[path][0]) != _written(stamp)
            documents.append([path, part, text, None, "", "", None, missing])
    return {"paths": old["paths"], "ids": ids, "documents": documents}


def _written(stamp: str) -> str:
    """A file's size and time of writing, which a move keeps."""
    return " ".join(stamp.split()[:2])


def _was_linked(path: str, changed_ns: int) -> bool:
    """A guess. A link that is newer than the file that was read has most likely replaced it."""
    if os.path.islink(path):
        return os.lstat(path).st_ctime_ns <= changed_ns or not os.path.exists(path)
    return os.path.realpath(path) != path
