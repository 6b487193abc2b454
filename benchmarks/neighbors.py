"""Dice neighbours beside SciPy and sparse_dot_topn, and reclassification of large indexes."""

import json
import tempfile
import time
from pathlib import Path
from unittest import mock

import numpy as np
from scipy import sparse
from sparse_dot_topn import sp_matmul_topn

import trigram_index as ti
import whoosh_trigram as wt
from benchmarks.categories import trained
from benchmarks.common import (
    command,
    mixed_records,
    records,
    seconds,
    table,
    text_of,
    write_records,
)
from trigram_index.features.bags import bags_of
from trigram_index.reclassification import second_stage
from trigram_index.text.words import words_in

K = 5
_ROWS_AT_ONCE = 1000


def with_scipy(sets: sparse.csr_matrix) -> np.ndarray:
    """The k best similarities of each row, by brute force."""
    sizes, columns, best = np.diff(sets.indptr).astype(np.float32), sets.T.tocsr(), []
    for start in range(0, sets.shape[0], _ROWS_AT_ONCE):
        overlaps = (sets[start : start + _ROWS_AT_ONCE] @ columns).toarray()
        dice = 2 * overlaps / (sizes[start : start + _ROWS_AT_ONCE, None] + sizes)
        np.fill_diagonal(dice[:, start:], 0)
        best.append(np.sort(np.partition(dice, -K)[:, -K:])[:, ::-1])
    return np.concatenate(best)


def search(data: Path) -> None:
    texts = list(map(text_of, records(data, "reuters21578/en")))
    sets = sparse.csr_matrix(bags_of(words_in(texts)).counts.sign())
    ti.dice_neighbors(sets[:100], K)
    started, expected = time.perf_counter(), with_scipy(sets)
    brute = time.perf_counter() - started
    same = np.allclose(ti.dice_neighbors(sets, K)[1], expected)
    rows = [
        ["`dice_neighbors`", seconds(lambda: ti.dice_neighbors(sets, K)), "yes" if same else "NO"],
        ["SciPy", brute, "yes"],
        # It ranks by overlap, so its time leaves out turning that into Dice.
        ["sparse_dot_topn", seconds(lambda: sp_matmul_topn(sets, sets.T.tocsr(), K + 1), 1), "no"],
    ]
    table(f"{K} neighbours on reuters21578", ["Tool", "Seconds", "Exact"], rows)


def approximation(data: Path) -> None:
    """Mixed pages are too easy to classify, so real stories show the effect on the answers."""
    mixed = mixed_records(records(data, "news4/fr.test"), 2 * second_stage.MOST_EXACT)
    collections = {
        "reuters21578": (list(map(text_of, records(data, "reuters21578/en"))), "fr", "en"),
        "Mixed pages": ([record["text"] for record in mixed], "en", "fr"),
    }
    rows = []
    for name, (texts, *direction) in collections.items():
        answers, near = [], []
        for most in (len(texts), 0):
            with mock.patch.object(second_stage, "MOST_EXACT", most):
                categories, report = ti.reclassify(
                    texts, trained(data, f"news4/{direction[0]}.train")
                )
            answers.append(np.array(categories, object))
            near.append(np.array([one.neighbors for one in report.decisions.values()]))
        recall = (near[0][:, :, None] == near[1][:, None, :]).any(axis=2).mean()
        rows.append(
            [name, f"{len(texts):,}", 100 * recall, 100 * np.mean(answers[0] == answers[1])]
        )
    header = ["Collection", "Documents", "Recall, %", "Same category as with exact ones, %"]
    table("Approximate neighbours", header, rows)


def job(data: Path, sizes: tuple[int, int] = (20_000, 200_000)) -> None:
    french, rows = records(data, "news4/fr.test"), []
    for size in sizes:
        with tempfile.TemporaryDirectory() as folder:
            source = write_records(Path(folder, "pages.jsonl"), mixed_records(french, size))
            model, ix = Path(folder, "model"), Path(folder, "index")
            trained(data, "news4/en.train").save(model)
            indexed = command("index", source, "--index", ix, "--model", model, "--jobs", 1)
            done = command("reclassify", "--index", ix, "--jobs", 1, "--json")
            # Undoing writes the same documents, and does nothing else.
            writing = seconds(lambda ix=ix: wt.reclassify(wt.open_dir(ix), undo=True), 1)
            moved = json.loads(done.output)["moved"]
            rows.append([f"{size:,}", indexed.seconds, *done[:2], f"{moved:,}", writing])
    header = [
        "Pages",
        "Indexing, s",
        "Reclassification, s",
        "Its memory, MB",
        "Moved",
        "Writing back, s",
    ]
    rows.append(["As a multiple", *(rows[1][n] / rows[0][n] for n in (1, 2, 3)), "", ""])
    table("Reclassification of one language", header, rows)


def run(data: Path) -> None:
    search(data)
    approximation(data)
    job(data)
