"""python -m benchmarks DATA [NAME...] prints the named benchmarks, or all, as Markdown."""

import os
import sys
from importlib import import_module
from pathlib import Path

NAMES = [
    "language",
    "collection_languages",
    "rules",
    "wright",
    "categories",
    "job_safety",
    "topics",
    "escobar",
    "neighbors",
    "engine",
    "calls",
    "extremes",
    "lemmas",
    "scale",
    "page",
    "haystack",
    "questions",
    "cross_language",
    "readers",
    "scans",
    "identity",
    "everywhere",
]

if __name__ == "__main__":
    if len(sys.argv) < 2 or not set(NAMES).issuperset(sys.argv[2:]):
        sys.exit(f"{__doc__}\nThe names are {', '.join(NAMES)}.")
    os.environ["OPENBLAS_NUM_THREADS"] = os.environ["RAYON_NUM_THREADS"] = "1"
    for name in sys.argv[2:] or NAMES:
        import_module(f"benchmarks.{name}").run(Path(sys.argv[1]))
