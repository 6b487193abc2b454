"""The options that several commands share, and how they become the library's arguments."""

import sys
from collections import Counter
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import click

from trigram_app.output import warn
from trigram_index.base.errors import PassedOver, UnclearDates

if TYPE_CHECKING:
    from trigram_index import ReadOptions, Tagger

# Click passes options by name, each with the type that its declaration gives it.
Value = Any
Given = dict[str, Value]
Callback = Callable[..., None]
Decorator = Callable[[Callback], Callback]

EXIT_SKIPPED = 3
# Seconds to wait for another writer, such as the page while it saves a correction.
LOCK_WAIT = 5.0
_COLUMNS = ("text", "id", "title", "category", "language", "date")
_READING = (
    "encoding",
    "format",
    *(f"{role}_column" for role in _COLUMNS),
    "date_order",
    "ocr",
    "ignore_columns",
    "keep_columns",
    "include",
    "exclude",
    "follow_links",
)
_TAGGING = (
    "rules",
    "model",
    "identifier",
    "profile_size",
    "table",
    "languages",
    "min_confidence",
    "fallback",
    "min_category_confidence",
)


def _together(*decorators: Decorator) -> Decorator:
    def decorate(command: Callback) -> Callback:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


sources = click.argument("sources", nargs=-1, required=True, metavar="SOURCE...")
index = click.option("--index", "folder", required=True, metavar="DIR", help="The index's folder.")
output = click.option("--output", "-o", required=True, metavar="FILE", help="The file to write.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON, for programs.")
as_csv = click.option("--csv", "as_csv", is_flag=True, help="Print CSV, for spreadsheets.")
wait = click.option(
    "--wait",
    "timeout",
    type=click.FloatRange(0),
    default=LOCK_WAIT,
    metavar="SECONDS",
    help=f"Wait this long for another writer. Default: {LOCK_WAIT:g}.",
)
workers = _together(
    click.option(
        "--jobs",
        "-j",
        type=click.IntRange(1),
        metavar="N",
        help="Processes to use. Default: every core, on large inputs.",
    ),
    click.option("--scheduler", metavar="ADDRESS", help="Use this Dask cluster's workers instead."),
)
reading = _together(
    click.option(
        "--include", multiple=True, metavar="PATTERN", help="In folders, read only these files."
    ),
    click.option(
        "--exclude", multiple=True, metavar="PATTERN", help="Leave out these files and folders."
    ),
    click.option(
        "--follow-links/--no-follow-links",
        default=None,
        help="Also read what links lead to outside the sources. Default: no.",
    ),
    click.option(
        "--ocr/--no-ocr",
        default=None,
        help="Read scanned pages and pictures of text, with Tesseract. Default: no.",
    ),
    click.option("--encoding", metavar="NAME", help="The text's encoding. Default: detected."),
    click.option("--format", metavar="EXT", help="Read every file as this kind, such as csv."),
    *(
        click.option(f"--{role}-column", metavar="NAME", help=f"The column of a record's {role}.")
        for role in _COLUMNS
    ),
    click.option(
        "--date-order",
        type=click.Choice(["dmy", "mdy", "ymd"]),
        help="How to read a date such as 05/03/2024. Default: as the column's other dates show.",
    ),
    click.option(
        "--ignore-column",
        "ignore_columns",
        multiple=True,
        metavar="NAME",
        help="Act as if records lacked this column.",
    ),
    click.option(
        "--list-passed-over",
        is_flag=True,
        help="Name each file that is no document, such as a picture. Default: count them.",
    ),
    click.option(
        "--strict", is_flag=True, help="Stop at the first bad file or record, and save nothing."
    ),
)
keeping = click.option(
    "--keep-column",
    "keep_columns",
    multiple=True,
    metavar="NAME",
    help="Keep this column as a stored field.",
)
profile_size = click.option(
    "--profile-size", type=click.IntRange(1), metavar="N", help="Trigrams in each profile."
)
identifying = _together(
    click.option("--languages", metavar="CODES", help="Choose among these only, such as en,fr,de."),
    click.option(
        "--min-confidence",
        type=click.FloatRange(0, 1),
        metavar="P",
        help="Below this, give the fallback.",
    ),
    click.option("--fallback", metavar="CODE", help="The language when unsure. Default: und."),
    click.option("--table", metavar="FILE", help="A language table, from train-languages."),
)
min_category_confidence = click.option(
    "--min-category-confidence",
    type=click.FloatRange(0, 1),
    metavar="P",
    help="Below this, the model gives no category. With 0 it guesses even for off-topic text.",
)
tagging = _together(
    click.option(
        "--rules", metavar="FILE", help="A TOML file of name = 'query' lines, or compiled rules."
    ),
    click.option("--model", metavar="FILE", help="A category model, from train."),
    min_category_confidence,
    identifying,
    click.option(
        "--identifier",
        type=click.Choice(["table", "ingle", "stop-words", "profiles"]),
        help="How languages are identified. Default: table.",
    ),
    profile_size,
)


def worker_options(given: Given) -> dict[str, Value]:
    """The library's `jobs` and `executor`. A cluster stays connected until the command ends."""
    import trigram_index as ti

    address, context = given["scheduler"], click.get_current_context()
    cluster = context.with_resource(ti.dask_executor(address)) if address else None
    return {"jobs": given["jobs"], "executor": cluster}


def codes(given: Sequence[str]) -> list[str]:
    """Language codes from options that may each hold several."""
    return " ".join(given).replace(",", " ").split()


def reading_options(given: Given) -> dict[str, Value]:
    """The reading options that were given. An empty value asks for the default again."""
    arguments = {name: given[name] for name in _READING if given.get(name) not in (None, ())}
    if arguments.get("format"):
        arguments["format"] = arguments["format"].lower().lstrip(".")
    for name, value in arguments.items():
        if value == "":
            arguments[name] = None
        elif isinstance(value, tuple) and name != "exclude":  # There, '' lifts the earlier ones.
            arguments[name] = tuple(filter(None, value))
    return arguments


def read_options(given: Given) -> "ReadOptions":
    from trigram_index import ReadOptions

    return ReadOptions(**reading_options(given))


def tagging_options(given: Given) -> dict[str, Value]:
    """The tagging options that were given, with files loaded. An empty value clears a setting."""
    import trigram_index as ti

    arguments = {name: given[name] for name in _TAGGING if given.get(name) is not None}
    loaders: dict[str, Callable[[str], object]] = {
        "rules": lambda path: ti.Rules.load(path),
        "model": lambda path: ti.load_model(path),
        "table": lambda path: ti.load_table(path),
        "languages": lambda text: codes([text]),
    }
    for name in loaders.keys() & arguments.keys():
        arguments[name] = loaders[name](arguments[name]) if arguments[name] else None
    return arguments


def tagger(given: Given) -> "Tagger":
    import trigram_index as ti

    options = tagging_options(given)
    rules, model = options.pop("rules", None), options.pop("model", None)
    least = options.pop("min_category_confidence", None)
    return ti.Tagger(rules, model, ti.make_identifier(**options), least)


class Skips:
    """Names each bad file or record, and sets the exit status once the rest is done.

    Files that are no documents are only counted, and leave the status as it is.
    """

    def __init__(self, strict: bool) -> None:
        self._strict, self._count = strict, 0
        self._listing = click.get_current_context().params.get("list_passed_over", False)
        self._passed, self._staying = Counter[str](), 0

    def __call__(self, error: Exception) -> None:
        if isinstance(error, PassedOver):
            self._passed[error.type] += 1
            self._staying += error.stays
            if self._listing:
                warn(f"passed over: {error}")
            return
        if self._strict:
            raise error
        if isinstance(error, UnclearDates):
            warn(f"warning: {error}")
            return
        self._count += 1
        warn(f"skipped: {error}")

    def __enter__(self) -> "Skips":
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        if kind is None and self._passed:
            sys.stdout.flush()
            warn(self._passed_line())
        if kind is None and self._count:
            sys.stdout.flush()
            raise click.exceptions.Exit(EXIT_SKIPPED)

    def _passed_line(self) -> str:
        counts = ", ".join(f"{n} {extension}" for extension, n in self._passed.most_common())
        staying = f"; {self._staying} left in the index until --prune" if self._staying else ""
        hint = "" if self._listing else "; --list-passed-over names them"
        return f"passed over, as not documents: {counts}{staying}{hint}"
