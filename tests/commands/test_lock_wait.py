"""A command that writes waits for a writer that is about to finish."""

from unittest import mock

import pytest

import whoosh_trigram as wt
from misleading import MODEL
from support import SAMPLES, run

FILE = SAMPLES / "mail" / "fr-01.txt"


@pytest.mark.parametrize(
    "command",
    [["index", SAMPLES / "mail"], ["label", FILE, "visa"], ["remove", FILE], ["reclassify"]],
    ids=lambda command: command[0],
)
def test_a_command_waits_for_the_lock(tmp_path, command):
    wt.index_sources(tmp_path, FILE, model=MODEL)
    other = wt.open_dir(tmp_path).writer()
    with mock.patch("time.sleep", side_effect=lambda _: other.cancel()) as waited:
        done = run(*command, "--index", tmp_path)
    other.cancel()
    assert (done.status, waited.called) == (0, True), done.err
