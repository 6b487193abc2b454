"""Where a mailbox's messages start."""

import pytest

from trigram_index.readers.file import File
from trigram_index.readers.kinds import read_file
from trigram_index.readers.options import ReadOptions

DATED = "From jo at example.org  Tue Mar  5 10:00:00 2024"


def texts(extension, *messages):
    data = "".join(f"{line}\nFrom: jo@example.org\n\n{body}\n\n" for line, body in messages)
    return [
        one.text.strip() for one in read_file(File("f", data.encode(), ReadOptions()), extension)
    ]


@pytest.mark.parametrize("extension", ["txt", "mbox"])
@pytest.mark.parametrize("line", ["From the log I see:", "From the log of 2024-03-05 10:00:"])
def test_a_sentence_that_starts_with_from_starts_no_message(extension, line):
    body = f"Hello\n\n{line}\nError: cannot open the visa file"
    assert texts(extension, (DATED, body), (DATED, "Second")) == [body, "Second"]


@pytest.mark.parametrize(
    "lines",
    [(DATED, "From MAILER-DAEMON"), (DATED, "From - Tue, 5 Mar 2024 10:00"), ("From a b",) * 2],
)
def test_other_separators(lines):
    assert texts("mbox", (lines[0], "One"), (lines[1], "Two")) == ["One", "Two"]


@pytest.mark.parametrize("date", ["2024-03-05 10:00:00", "Di Mär  5 10:00:00 2024"])
def test_an_address_and_a_time_in_another_writers_form_are_a_separator(date):
    messages = (DATED, "One"), (f"From jo@example.org {date}", "Two")
    assert texts("mbox", *messages) == ["One", "Two"]
