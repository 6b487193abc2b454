"""What commands print: tables and notes for people, JSON and CSV for programs.

Users' text is only ever text in any of them.
"""

import csv
import json
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain, islice, pairwise

import click

import trigram_index as ti
from trigram_index.readers.label_cells import NOT_TEXT, SEPARATOR

# Control characters, those that reorder or break a line, and halves of surrogate pairs.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_LABEL_COLUMNS = "category", "categories"
_ROWS_FOR_WIDTHS = 1000
_REDRAW_SECONDS = 0.1
_SHORT_CHARACTERS = 300  # a few sentences


def safe(text: object) -> str:
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], str(text))


def say(*lines: object) -> None:
    for line in lines:
        click.echo(safe(line))


def warn(*lines: object) -> None:
    for line in lines:  # Not through Click, which would miss the progress bar's hold on the stream.
        print(safe(line), file=sys.stderr)


def to_json(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False, default=str)
    return _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def print_json(values: Iterable[object]) -> None:
    """One on each line, in UTF-8 whatever the terminal's encoding is."""
    sys.stdout.flush()
    sys.stdout.buffer.writelines(f"{to_json(value)}\n".encode() for value in values)


def print_csv(names: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    """With a byte order mark, without which Excel misreads UTF-8."""
    sys.stdout.reconfigure(encoding="utf-8", newline="")  # type: ignore[union-attr]
    sys.stdout.write("\ufeff")
    writer = csv.writer(sys.stdout, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(names)
    writer.writerows([_cell(name, row[name]) for name in names] for row in rows)


def _cell(name: str, value: object) -> object:
    if value is None or isinstance(value, float):
        return value
    separator = SEPARATOR if name in _LABEL_COLUMNS else ", "
    text = safe(separator.join(value) if isinstance(value, list) else value)
    return f"'{text}" if NOT_TEXT.match(text) else text


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Columns as wide as the first rows need. Nothing is cut or wrapped, so ids can be copied."""
    from rich.cells import cell_len

    remaining = iter(rows)
    first = list(islice(remaining, _ROWS_FOR_WIDTHS))
    columns = zip(header, *first, strict=True)
    widths = [max(cell_len(safe(cell)) for cell in column) for column in columns]

    def line(row: Sequence[object]) -> str:
        cells = zip(map(safe, row), widths, strict=True)
        return "  ".join(cell + " " * (width - cell_len(cell)) for cell, width in cells).rstrip()

    click.secho(line(header), bold=True)
    sys.stdout.writelines(f"{line(row)}\n" for row in chain(first, remaining))


def highlighted(text: str, marks: Sequence[Sequence[int]]) -> str:
    cuts = pairwise([0, *chain.from_iterable(marks), len(text)])
    parts = [safe(text[start:end]) for start, end in cuts]
    parts[1::2] = (click.style(part, fg="yellow", bold=True) for part in parts[1::2])
    return "".join(parts)


@contextmanager
def progress_bar(label: str, shown: bool = True) -> Iterator[Callable[[int, int], None] | None]:
    """A function to call with the amount done and the total, if there is a terminal to show it."""
    if not (shown and sys.stderr.isatty()):
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress

    # It is redrawn from the calls, since a thread of its own would stop workers being forked.
    console = Console(stderr=True)
    bar = Progress(console=console, transient=True, auto_refresh=False, redirect_stdout=False)
    task, drawn = bar.add_task(label, total=None), 0.0

    def update(done: int, total: int) -> None:
        nonlocal drawn
        if time.monotonic() - drawn > _REDRAW_SECONDS:
            drawn = time.monotonic()
            bar.update(task, completed=done, total=total or None, refresh=True)

    with bar:
        yield update


def bridge_lines(bridges: Mapping[str, str]) -> list[str]:
    """A line for each bridge, with its languages."""
    by_name: dict[str, list[str]] = {}
    for code in sorted(bridges):
        by_name.setdefault(bridges[code], []).append(code)
    return [f"{', '.join(codes)}: categories by {name}" for name, codes in by_name.items()]


def encoder_hint(model: "ti.Classifier | None", mean_characters: float) -> str | None:
    """What an encoder would bring, if the texts are short and the model has none."""
    if model is None or model.text_encoder or not 0 < mean_characters < _SHORT_CHARACTERS:
        return None
    return (
        "These texts are short. A model from `train --encoder` reads whole sentences, and gets "
        "more short texts right, above all in other languages. It is slower, and needs the "
        "vectors extra."
    )
