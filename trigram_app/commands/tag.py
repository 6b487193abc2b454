"""The commands that tag documents without an index."""

import sys
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import starmap
from typing import Any

import click

import trigram_index as ti
from trigram_app import options, overwrite_guard
from trigram_app.output import (
    bridge_lines,
    encoder_hint,
    print_csv,
    print_json,
    print_table,
    progress_bar,
    say,
    warn,
)
from trigram_app.overwrite_guard import Inputs

_LANGUAGES_NAMED = 8


@click.command()
@options.sources
@options.tagging
@options.reading
@click.option(
    "--explain",
    is_flag=True,
    help="Show where each category came from, the weightiest words, and why each rule held.",
)
@click.option(
    "--output", "-o", metavar="FILE", help="Write the table with its tags: .csv, .tsv or .xlsx."
)
@options.workers
@options.as_json
@options.as_csv
def tag(
    sources: tuple[str, ...],
    explain: bool,
    output: str | None,
    as_json: bool,
    as_csv: bool,
    **given: options.Value,
) -> None:
    """Print each document's language and categories, or add them to a table."""
    if output is not None:
        if len(sources) != 1 or sources == ("-",) or explain or as_json or as_csv:
            raise click.UsageError("--output takes one table, and no --explain, --json or --csv.")
        overwrite_guard.check(output, overwrite_guard.TAGGED_TABLE, Inputs([], sources, given))
    from trigram_index.base.parallel import executor_for
    from trigram_index.tagging.tables import confidences_cell

    tagger, names = options.tagger(given), ["id", "language", "confidence", "categories"]
    columns = [*names, "category_confidence"] if tagger.model else names
    bridges: dict[str, str] = {}
    without, sizes = Counter[str](), Counter[str]()

    def described(document: "ti.Document", tags: "ti.Tags") -> dict[str, Any]:
        sizes.update(documents=1, characters=len(document.text))
        if tagger.model and tags.language not in bridges:
            bridges[tags.language] = tagger.model.bridge(tags.language)
        row: dict[str, Any] = dict(
            zip(names, (document.id, *tags[:2], tags.categories), strict=True)
        )
        if tagger.model:
            each = {name: one and round(one, 3) for name, one in tags.category_confidences.items()}
            confidence = tags.category_confidence
            row["category_confidence"] = confidence and round(confidence, 3)
            row["category_confidences"] = each
            without[tags.language] += not (tags.model or tags.supplied)
        if explain:
            tests = tagger.explain(document, tags).items()
            words = _weighty_words(tagger.model, document, tags) if tagger.model else {}
            row |= {
                "origins": tags.origins,
                "bridge": bridges.get(tags.language),
                "words": words.get(tags.model or "", {}),
                "words_by_category": words,
                "model": tags.model,
                "rules": {name: [one._asdict() for one in steps] for name, steps in tests},
            }
        return row

    with (
        options.Skips(given["strict"]) as skips,
        progress_bar("Tagging", not sys.stdout.isatty()) as progress,
    ):
        reading, workers = options.read_options(given), options.worker_options(given)
        tagged: Iterable[tuple[ti.Document, ti.Tags]]
        if output is None:
            tagged = tagger.tag_sources(
                sources, reading, on_error=skips, progress=progress, **workers
            )
        else:
            with executor_for(workers.get("jobs"), workers.get("executor"), 0) as executor:
                tagged = ti.tag_table(
                    sources[0], output, tagger, reading, on_error=skips, executor=executor
                )
        rows = starmap(described, tagged)
        if output is not None:
            say(f"{sum(1 for _ in rows):,} rows tagged in {output}")
        elif as_json:
            print_json(rows)
        elif explain:
            for row in rows:
                _print_explanation(row)
        elif as_csv and tagger.model and tagger.model.several_labels:
            last = "category_confidences"
            print_csv([*columns, last], (row | {last: confidences_cell(row[last])} for row in rows))
        elif as_csv:
            print_csv(columns, rows)
        else:
            print_table(
                columns,
                (
                    [
                        row["id"],
                        row["language"],
                        f"{row['confidence']:.2f}",
                        ", ".join(row["categories"]),
                        ", ".join(map(_rounded, row.get("category_confidences", {}).values())),
                    ][: len(columns)]
                    for row in rows
                ),
            )
        for line in () if as_json else bridge_lines(bridges):
            warn(line)
        for line in uncategorised_lines(bridges, without):
            warn(line)
        if hint := encoder_hint(tagger.model, sizes["characters"] / max(sizes["documents"], 1)):
            warn(hint)


def uncategorised_lines(bridges: Mapping[str, str], without: Mapping[str, int]) -> list[str]:
    """How many documents in each language the model gave no category, and what would help.

    Only shared words count as no bridge: those are the languages that no dictionary reaches.
    """
    from trigram_index.classifiers.classifier import SHARED_WORDS

    unbridged, others = dict[str, dict[str, int]](), 0
    for code, count in sorted(without.items(), key=lambda item: (-item[1], item[0])):
        if count and code != "und" and bridges[code].startswith(SHARED_WORDS):
            remedy = "--vectors, " if bridges[code] == SHARED_WORDS else ""
            unbridged.setdefault(remedy, {})[code] = count
        else:
            others += count
    lines = []
    for remedy, counts in unbridged.items():
        names = ", ".join(list(counts)[:_LANGUAGES_NAMED])
        if len(counts) > _LANGUAGES_NAMED:
            names += f" and {len(counts) - _LANGUAGES_NAMED} more"
        lines.append(
            f"{names}: {sum(counts.values()):,} without a category, for want of a bridge; "
            f"train with {remedy}--dictionary or labelled texts in each language"
        )
    if others:
        lines.append(
            f"{others:,} without a category: off topic, unsure or with no known word; "
            "--min-category-confidence 0 refuses no text"
        )
    return lines


def _weighty_words(
    model: "ti.Classifier", document: "ti.Document", tags: "ti.Tags"
) -> dict[str, dict[str, float]]:
    """For each of the model's labels, the words that weighed most for it."""
    return {
        name: {
            word: round(weight, 3)
            for word, weight in model.weighty_words(document.titled_text, tags.language, name)
        }
        for name in tags.category_confidences
    }


def _rounded(confidence: float | None) -> str:
    return "" if confidence is None else f"{confidence:.2f}"


def _print_explanation(row: dict[str, Any]) -> None:
    say(f"{row['id']}: {row['language']} ({row['confidence']:.2f})")
    for name, origin in row["origins"].items():
        say(f"  {name}: {origin}")
        if (words := row["words_by_category"].get(name)) is not None:
            say(f"    confidence {_rounded(row['category_confidences'][name])}")
            if weights := [f"{word} {weight:+.2f}" for word, weight in words.items()]:
                say(f"    words: {', '.join(weights)}")
        for test in row["rules"].get(name, ()):
            location = (
                f" at {test['start']}: {' '.join(test['matched'].split())}"
                if test["matched"]
                else ""
            )
            say(f"    {'yes' if test['success'] else 'no ':3} {test['test']}{location}")


@click.command()
@options.sources
@options.identifying
@options.reading
@click.option(
    "--top", type=click.IntRange(1), default=3, metavar="N", help="Languages to rank. Default: 3."
)
@click.option("--spans", is_flag=True, help="Also find where the language changes.")
@options.as_json
def detect(
    sources: tuple[str, ...], top: int, spans: bool, as_json: bool, **given: options.Value
) -> None:
    """Print each document's language, the runners-up and, on request, each language's share."""
    identifier = ti.make_identifier(**options.tagging_options(given))
    if not isinstance(identifier, ti.TableIdentifier):
        raise ti.TrigramError(f"{given['table']}: only a language table can rank; use tag")
    tagger = ti.Tagger(identifier=identifier)

    def described(document: "ti.Document") -> dict[str, Any]:
        row = {"id": document.id, **tagger.detect(document)._asdict()}
        row["ranking"] = dict(identifier.rank(tagger.language_text(document), top))
        if spans:
            row["shares"] = identifier.shares(document.text)
            row["spans"] = [span._asdict() for span in identifier.spans(document.text)]
        return row

    def listed(values: dict[str, float]) -> str:
        return ", ".join(f"{code} {value:.2f}" for code, value in values.items())

    with options.Skips(given["strict"]) as skips:
        reading = options.read_options(given)
        rows = map(described, ti.read_documents(sources, reading, on_error=skips))
        if as_json:
            print_json(rows)
        else:
            names = ["ranking", "shares"][: 1 + spans]
            print_table(
                ["id", "language", *names],
                (
                    [row["id"], row["language"], *(listed(row[name]) for name in names)]
                    for row in rows
                ),
            )
