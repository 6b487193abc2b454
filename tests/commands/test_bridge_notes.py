"""What the commands say of documents that the model can't reach."""

from folders import write
from support import (
    SAMPLES,
    run,
)
from trigram_app.commands.tag import uncategorised_lines
from trigram_index.classifiers.classifier import SHARED_WORDS


def test_the_summary_counts_documents_with_no_bridge(files, model):
    model.save("m")
    write({"docs/lg.txt": "Abaana bagenda ku ssomero buli lunaku okusoma ebitabo byabwe."})
    out = run("index", "docs", SAMPLES / "mail", "--model", "m", "--index", "ix").out
    (line,) = (line for line in out.splitlines() if "want of a bridge" in line)
    assert "lg" in line.partition(":")[0].split(", ") and "--vectors" in line


def test_many_languages_with_no_bridge_share_one_line():
    without = dict(zip("am ar el he hi ja ka ko ru th".split(), range(1, 11), strict=True))  # noqa: SIM905
    (line,) = uncategorised_lines(dict.fromkeys(without, SHARED_WORDS), without)
    assert line.startswith("th, ru, ko, ka, ja, hi, he, el and 2 more: 55 without a category")
