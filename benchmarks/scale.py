"""The `index` command on a million documents, and again with one of its files changed."""

import tempfile
from pathlib import Path

from benchmarks import engines
from benchmarks.common import command, mixed_records, records, table, unlabelled, write_records

FILE_DOCUMENTS = 1000


def run(data: Path, counts: tuple[int, ...] = (100_000, 1_000_000)) -> None:
    found, rows = unlabelled(mixed_records(records(data, "masakhanews/en"), max(counts), 3)), []
    for count in counts:
        with tempfile.TemporaryDirectory() as folder:
            root = Path(folder)
            (root / "files").mkdir()
            for start in range(0, count, FILE_DOCUMENTS):
                write_records(root / f"files/{start}.jsonl", found[start : start + FILE_DOCUMENTS])
            index = ["index", root / "files", "--index", root / "index", "-j", 1]
            first, again = command(*index, *engines.tagging_options(data, root)), []
            for edit in range(3):
                changed = [{"id": "0", "text": f"Edit {edit}"}, *found[1:FILE_DOCUMENTS]]
                write_records(root / "files/0.jsonl", changed)
                again.append(command(*index).seconds)
            search = min(command("search", "minister", "--index", root / "index") for _ in range(3))
            rows.append([f"{count:,}", first.seconds, first.megabytes, min(again), search.seconds])
    header = [
        "Documents",
        "`index`, s",
        "Its memory, MB",
        "With one file changed, s",
        "`search`, s",
    ]
    table("The command at scale", header, rows)
