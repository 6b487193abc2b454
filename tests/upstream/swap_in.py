"""A pytest plugin that gives Whoosh's own tests our index, text field, parser and writer.

It does what a person would do to port a program. Only the tests' calls are redirected: Whoosh's
internals, such as the buffered writer's index in memory, still get Whoosh's classes. Fields with
an analyzer of their own, and glob fields, stay `TEXT`.
"""

import functools
import inspect
import random
import signal
import sys
import tempfile

import pytest
from whoosh import fields, index, qparser, writing
from whoosh.filedb.filestore import Storage

import whoosh_trigram as wt

TIMEOUT_SECONDS = 120  # The first test also waits for Numba to compile.
TAGGED_OPTIONS = set(inspect.signature(wt.TaggedText).parameters)
# Loaded now, so that they subclass Whoosh's classes before those are replaced.
QueryParser, BufferedWriter = wt.QueryParser, wt.BufferedWriter


def redirect(owner, name, ours):
    """Make `owner.name` call `ours` when a test, or Whoosh's `TempIndex`, is the caller."""
    stock = getattr(owner, name)

    def chosen():
        caller = sys._getframe(2).f_globals["__name__"]
        return ours if caller.startswith(("test_", "whoosh.util.testing")) else stock

    def function(*args, **options):
        return chosen()(*args, **options)

    class StandIn(type):
        def __call__(cls, *args, **options):
            if cls.__bases__ != (stock,):  # A subclass of the stand-in.
                return super().__call__(*args, **options)
            return chosen()(*args, **options)

        def __instancecheck__(cls, instance):
            return isinstance(instance, stock)

    setattr(owner, name, StandIn(name, (stock,), {}) if inspect.isclass(stock) else function)


def folder_of(storage):
    """A storage's folder. One in memory is given a temporary folder."""
    if not storage.folder:
        storage.folder = tempfile.mkdtemp()
    return storage.folder


def create_index(storage, schema, indexname=None):
    return wt.create_in(folder_of(storage), schema, indexname)


def open_index(storage, indexname=None, **options):
    return wt.open_dir(folder_of(storage), indexname, **options)


def parser(fieldname, schema, plugins=None, **options):
    if plugins is not None:
        options["plugins"] = plugins
    return QueryParser(fieldname, schema, **options)


def swap_text_fields():
    """Turn each `TEXT` with the default analyzer into `TaggedText`, as it joins a schema."""
    stock_init, stock_add = fields.TEXT.__init__, fields.Schema.add

    @functools.wraps(stock_init)
    def init(field, *args, **options):
        stock_init(field, *args, **options)
        given = inspect.signature(stock_init).bind(field, *args, **options).arguments
        if not (given.get("analyzer") or given.get("lang")):
            field.tagged_options = {name: given[name] for name in TAGGED_OPTIONS & set(given)}

    def add(schema, name, fieldtype, glob=False):
        if fieldtype is fields.TEXT:
            fieldtype = fields.TEXT()
        if hasattr(fieldtype, "tagged_options") and not glob:
            fieldtype = wt.TaggedText(**fieldtype.tagged_options)
        stock_add(schema, name, fieldtype, glob)

    fields.TEXT.__init__, fields.Schema.add = init, add


def pytest_configure():
    swap_text_fields()
    redirect(Storage, "create_index", create_index)
    redirect(Storage, "open_index", open_index)
    redirect(index, "create_in", wt.create_in)
    redirect(index, "open_dir", wt.open_dir)
    redirect(writing, "BufferedWriter", BufferedWriter)
    for module in (qparser, qparser.default):
        redirect(module, "QueryParser", parser)
        redirect(module, "MultifieldParser", wt.MultifieldParser)


@pytest.fixture(autouse=True)
def isolated_and_timed(tmp_path, monkeypatch):
    # Whoosh's indexes in memory would share one temporary folder across the processes.
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    random.seed(0)
    signal.signal(signal.SIGALRM, lambda *_: pytest.fail(f"ran past {TIMEOUT_SECONDS} s"))
    signal.alarm(TIMEOUT_SECONDS)
    yield
    signal.alarm(0)
