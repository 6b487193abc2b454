"""The options that several commands share, and how they become the library's arguments."""

import sys
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial, wraps
from typing import Any, TypeVar

import click

import trigram_index as ti
from trigram_app.output import warn
from trigram_index.base.errors import PassedOver, UnclearDates
from whoosh_trigram.settings import OPTIONS

# Click passes options by name, each with the type that its declaration gives it.
Value = Any
Given = Mapping[str, Value]
Callback = Callable[..., None]
Decorator = Callable[[Callback], Callback]
Result = TypeVar("Result")

EXIT_SKIPPED = 3
# Seconds to wait for another writer, such as the page while it saves a correction.
LOCK_WAIT = 5.0
_PROBABILITY = click.FloatRange(0, 1)


def value(names: str, metavar: str | None, help: str, **settings: Value) -> Decorator:
    """`click.option`. `names` has its spellings, then its parameter's name if that differs."""
    return click.option(*names.split(), metavar=metavar, help=help, **settings)


repeated = partial(value, multiple=True)


def flag(names: str, help: str) -> Decorator:
    return value(names, None, help, is_flag=True)


def switch(name: str, help: str) -> Decorator:
    """A flag and its opposite. With neither, the value is None."""
    return value(f"--{name}/--no-{name}", None, help, default=None)


def number(names: str, help: str, least: int = 0, default: int | None = None) -> Decorator:
    return value(names, "N", help, type=click.IntRange(least), default=default)


def choice(names: str, choices: str, help: str, default: str | None = None) -> Decorator:
    return value(names, None, help, type=click.Choice(choices.split()), default=default)


def _together(*decorators: Decorator) -> Decorator:
    def decorate(command: Callback) -> Callback:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


class Reader:
    """Reads a command's sources with the options that were given.

    It names each bad file or record, and sets the exit status once the rest is done. Files that are
    no documents are only counted, and leave the status as it is.
    """

    def __init__(self, given: dict[str, Value]) -> None:
        """It takes its own options out of `given`."""
        self.sources: tuple[str, ...] = given.pop("sources")
        self._strict, self._listing = given.pop("strict"), given.pop("list_passed_over")
        self._passed, self._staying, self._skipped = Counter[str](), 0, 0
        own = {name: given.pop(name, None) for name in vars(ti.ReadOptions())}
        own["format"] = own["format"] and own["format"].lower().lstrip(".")
        self.changes = {name: one for name, one in own.items() if one not in (None, ())}
        for name, one in self.changes.items():  # An empty value asks for the default again.
            if one == "":
                self.changes[name] = None
            elif isinstance(one, tuple) and name != "exclude":  # There, '' lifts the earlier ones.
                self.changes[name] = tuple(filter(None, one))

    @property
    def options(self) -> "ti.ReadOptions":
        return ti.ReadOptions(**self.changes)

    def read(self, function: Callable[..., Result], **arguments: object) -> Result:
        """Call one of the library's readers, such as `read_documents`."""
        return function(self.sources, self.options, on_error=self.on_error, **arguments)

    def on_error(self, error: Exception) -> None:
        if isinstance(error, PassedOver):
            self._passed[error.type] += 1
            self._staying += error.stays
            if self._listing:
                warn(f"passed over: {error}")
        elif self._strict:
            raise error
        elif isinstance(error, UnclearDates):
            warn(f"warning: {error}")
        else:
            self._skipped += 1
            warn(f"skipped: {error}")

    def finish(self) -> None:
        sys.stdout.flush()
        if self._passed:
            counts = ", ".join(f"{n} {extension}" for extension, n in self._passed.most_common())
            staying = f"; {self._staying} left in the index until --prune" if self._staying else ""
            hint = "" if self._listing else "; --list-passed-over names them"
            warn(f"passed over, as not documents: {counts}{staying}{hint}")
        if self._skipped:
            raise click.exceptions.Exit(EXIT_SKIPPED)


def _pass_reader(command: Callback) -> Callback:
    """The command gets a `Reader` first, in place of its sources and reading options."""

    @wraps(command)
    def run(**given: Value) -> None:
        reader = Reader(given)
        command(reader, **given)
        reader.finish()

    return run


sources = click.argument("sources", nargs=-1, required=True, metavar="SOURCE...")
index = value("--index folder", "DIR", "The index's folder.", required=True)
output = value("--output -o", "FILE", "The file to write.", required=True)
as_json = flag("--json as_json", "Print JSON, for programs.")
as_csv = flag("--csv as_csv", "Print CSV, for spreadsheets.")
_WAIT = f"Wait this long for another writer. Default: {LOCK_WAIT:g}."
wait = value("--wait timeout", "SECONDS", _WAIT, type=click.FloatRange(0), default=LOCK_WAIT)
workers = _together(
    number("--jobs -j", "Processes to use. Default: every core, on large inputs.", least=1),
    value("--scheduler", "ADDRESS", "Use this Dask cluster's workers instead."),
)
_DATE_ORDER = "How to read a date such as 05/03/2024. Default: as the column's other dates show."
_PASSED_OVER = "Name each file that is no document, such as a picture. Default: count them."
reading = _together(
    repeated("--include", "PATTERN", "In folders, read only these files."),
    repeated("--exclude", "PATTERN", "Leave out these files and folders."),
    switch("follow-links", "Also read what links lead to outside the sources. Default: no."),
    switch("ocr", "Read scanned pages and pictures of text, with Tesseract. Default: no."),
    value("--encoding", "NAME", "The text's encoding. Default: detected."),
    value("--format", "EXT", "Read every file as this kind, such as csv."),
    *(
        value(f"--{role}-column", "NAME", f"The column of a record's {role}.")
        for role in ("text", "id", "title", "category", "language", "date")
    ),
    choice("--date-order", "dmy mdy ymd", _DATE_ORDER),
    repeated("--ignore-column ignore_columns", "NAME", "Act as if records lacked this column."),
    flag("--list-passed-over", _PASSED_OVER),
    flag("--strict", "Stop at the first bad file or record, and save nothing."),
    _pass_reader,
)
profile_size = number("--profile-size", "Trigrams in each profile.", least=1)
identifying = _together(
    value("--languages", "CODES", "Choose among these only, such as en,fr,de."),
    value("--min-confidence", "P", "Below this, give the fallback.", type=_PROBABILITY),
    value("--fallback", "CODE", "The language when unsure. Default: und."),
    value("--table", "FILE", "A language table, from train-languages."),
)
_UNSURE = "Below this, the model gives no category. With 0 it guesses even for off-topic text."
min_category_confidence = value("--min-category-confidence", "P", _UNSURE, type=_PROBABILITY)
_IDENTIFIERS = "table ingle stop-words profiles"
tagging = _together(
    value("--rules", "FILE", "A TOML file of name = 'query' lines, or compiled rules."),
    value("--model", "FILE", "A category model, from train."),
    min_category_confidence,
    identifying,
    choice("--identifier", _IDENTIFIERS, "How languages are identified. Default: table."),
    profile_size,
)

# By option, what makes the library's argument of its text.
_LOADERS: dict[str, Callable[[str], object]] = {
    "rules": lambda path: ti.Rules.load(path),
    "model": lambda path: ti.load_model(path),
    "table": lambda path: ti.load_table(path),
    "languages": lambda text: codes([text]),
    "stop_words": lambda path: ti.load_stop_words(path),
    "extra_stop_words": lambda path: ti.load_stop_words(path),
}


def tagging_options(given: Given, *others: str) -> dict[str, Value]:
    """The tagging options and `others` that were given, with files loaded. '' clears a setting."""
    arguments = {name: given[name] for name in (*OPTIONS, *others) if given.get(name) is not None}
    for name in filter(_LOADERS.get, arguments):
        arguments[name] = _LOADERS[name](arguments[name]) if arguments[name] else None
    return arguments


def tagger(given: Given) -> "ti.Tagger":
    options = tagging_options(given)
    rules, model = options.pop("rules", None), options.pop("model", None)
    least = options.pop("min_category_confidence", None)
    return ti.Tagger(rules, model, ti.make_identifier(**options), least)


def worker_options(given: Given) -> dict[str, Value]:
    """The library's `jobs` and `executor`. A cluster stays connected until the command ends."""
    address, context = given["scheduler"], click.get_current_context()
    cluster = context.with_resource(ti.dask_executor(address)) if address else None
    return {"jobs": given["jobs"], "executor": cluster}


def codes(given: Sequence[str]) -> list[str]:
    """Language codes from options that may each hold several."""
    return " ".join(given).replace(",", " ").split()
