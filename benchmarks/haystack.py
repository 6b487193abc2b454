"""`rebuild_index` and a faceted search through Haystack, beside its own Whoosh engine.

The site is the tests' Django project, on SQLite. Each step is a new process, timed in processor
seconds. Those of `rebuild_index` include starting Python and Django.
"""

import json
import os
import random
import re
import resource
import statistics
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from unittest import mock

from benchmarks.common import mixed_records, python, records, table

OBJECTS, SENTENCES, QUERIES = 20_000, 5, 40
SITE = Path(__file__).parent.parent / "tests" / "django_site"
ENGINES = "haystack.backends.whoosh_backend.WhooshEngine", "haystack_trigram.TrigramEngine"


def fill(data: str) -> list[str]:
    """Fill the database, and return queries of one or two words from its articles."""
    from django.apps import apps
    from django.core.management import call_command

    call_command("migrate", run_syncdb=True, verbosity=0)
    article, draw = apps.get_model("news", "Article"), random.Random(0)
    found = mixed_records(records(Path(data), "news4/*.test"), OBJECTS, SENTENCES)
    texts = [record["text"] for record in found]
    article.objects.bulk_create(
        article(
            title=" ".join(text.split()[:8]),
            body=text,
            author=f"author{draw.randrange(50)}",
            published=datetime(2020, 1, 1, tzinfo=UTC) + timedelta(hours=number),
            rating=draw.randrange(100),
        )
        for number, text in enumerate(texts)
    )
    words = (re.findall(r"\b[a-z]{6,}\b", text) for text in draw.sample(texts, 2 * QUERIES))
    usable = [some for some in words if len(some) > 1][: QUERIES + 1]
    return [" ".join(draw.sample(some, 1 + number % 2)) for number, some in enumerate(usable)]


def rebuild() -> float:
    from django.core.management import call_command

    call_command("rebuild_index", interactive=False, using=["default"], verbosity=0)
    usage = resource.getrusage(resource.RUSAGE_SELF)
    return usage.ru_utime + usage.ru_stime


def search(*queries: str) -> list[float]:
    """Each query's milliseconds for its first 20 results, their count and a facet."""
    from haystack.query import SearchQuerySet

    times = []
    for text in queries:
        started = time.process_time()
        found = SearchQuerySet().auto_query(text).facet("author")
        results, total, facets = found[:20], found.count(), found.facet_counts()
        times.append(1000 * (time.process_time() - started))
        assert len(results) == min(total, 20), text
        assert not total or sum(n for _, n in facets["fields"]["author"]) == total, text
    return times


def run(data: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:

        def step(engine: str, *arguments: object):
            site = {"SITE_FOLDER": folder, "SITE_ENGINE": engine, "SITE_NO_SPELLING": "1"}
            with mock.patch.dict(os.environ, site):
                return json.loads(python("-m", "benchmarks.haystack", *arguments).output)

        queries, columns = step(ENGINES[0], "fill", data), []
        for engine in ENGINES:
            seconds = step(engine, "rebuild")
            first, *times = step(engine, "search", *queries)
            columns.append([seconds, statistics.median(times), max(times), first])
    names = (
        "`rebuild_index`, s",
        "Faceted search, median ms",
        "Slowest, ms",
        "A process's first, ms",
    )
    table(
        f"Haystack on {OBJECTS:,} objects",
        ["Processor time", "Its Whoosh engine", "trigram-index", "Times as fast"],
        [[name, *pair, pair[0] / pair[1]] for name, *pair in zip(names, *columns, strict=True)],
    )


if __name__ == "__main__":
    import django

    sys.path.insert(0, str(SITE))
    os.environ["DJANGO_SETTINGS_MODULE"] = "settings"
    django.setup()
    steps = {"fill": fill, "rebuild": rebuild, "search": search}
    print(json.dumps(steps[sys.argv[1]](*sys.argv[2:])))
