"""The commands that need no index: to tag documents, and to score tags against known answers."""

import sys
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import starmap

import click

import trigram_index as ti
from trigram_app import options, output
from trigram_app.options import Given, Reader, Value, flag, number, value
from trigram_app.output import print_csv, print_json, print_table, say, warn
from trigram_app.overwrite_guard import Inputs, Output, protect_standard_output
from trigram_index.base.files import write_atomically

_LANGUAGES_NAMED = 8
_MOST_IN_MATRIX = 20
_MOST_SOURCES = 10
_LANGUAGE_OPTIONS = "identifier", "table", "profile_size", "languages", "min_confidence", "fallback"
_COLUMNS = "id", "language", "confidence", "categories"
_EXPLAIN = "Show where each category came from, the weightiest words, and why each rule held."

Row = dict[str, Value]  # what --json prints of a document


@click.command()
@options.sources
@options.tagging
@options.reading
@flag("--explain", _EXPLAIN)
@value("--output -o copy", "FILE", "Write the table with its tags: .csv, .tsv or .xlsx.")
@options.workers
@options.as_json
@options.as_csv
def tag(reader: Reader, copy: str | None, as_json: bool, as_csv: bool, **given: Value) -> None:
    """Print each document's language and categories, or add them to a table."""
    sources, explain = reader.sources, given["explain"]
    if copy is not None:
        if len(sources) != 1 or sources == ("-",) or explain or as_json or as_csv:
            raise click.UsageError("--output takes one table, and no --explain, --json or --csv.")
        Inputs(reader).check(copy, Output.TAGGED_TABLE)
    from trigram_index.base.parallel import executor_for

    tagger, without, sizes = options.tagger(given), Counter[str](), Counter[str]()
    model, workers = tagger.model, options.worker_options(given)

    def described(document: "ti.Document", tags: "ti.Tags") -> Row:
        sizes.update(documents=1, characters=len(document.text))
        row: Row = dict(zip(_COLUMNS, (document.id, *tags[:2], tags.categories), strict=True))
        if model:
            each = {name: one and round(one, 3) for name, one in tags.category_confidences.items()}
            confidence = tags.category_confidence
            row["category_confidence"] = confidence and round(confidence, 3)
            row["category_confidences"] = each
            without[tags.language] += not (tags.model or tags.supplied)
        return row | _explanation(tagger, document, tags) if explain else row

    with output.progress_bar("Tagging", not sys.stdout.isatty()) as progress:
        if copy is None:
            rows = starmap(described, reader.read(tagger.tag_sources, progress=progress, **workers))
            if as_json:
                print_json(rows)
            elif explain:
                for row in rows:
                    _print_explanation(row)
            else:
                _print_tags(rows, model, as_csv)
        else:
            with executor_for(**workers, size=0) as executor:
                table = sources[0], copy, tagger, reader.options
                tagged = ti.tag_table(*table, on_error=reader.on_error, executor=executor)
            say(f"{sum(1 for _ in starmap(described, tagged)):,} rows tagged in {copy}")
    bridges = {code: model.bridge(code) for code in without} if model else {}
    warn(*([] if as_json else output.bridge_lines(bridges)), *uncategorised_lines(bridges, without))
    if hint := output.encoder_hint(model, sizes["characters"] / max(sizes["documents"], 1)):
        warn(hint)


def _print_tags(rows: Iterable[Row], model: "ti.Classifier | None", as_csv: bool) -> None:
    from trigram_index.tagging.tables import confidences_cell

    def cells(row: Row) -> list[str]:
        id, language, confidence, categories = (row[name] for name in _COLUMNS)
        known = [id, language, _rounded(confidence), ", ".join(categories)]
        return [*known, ", ".join(map(_rounded, row[each].values()))] if model else known

    columns = [*_COLUMNS, "category_confidence"] if model else _COLUMNS
    each = "category_confidences"
    if not as_csv:
        print_table(columns, map(cells, rows))
    elif model and model.several_labels:
        print_csv([*columns, each], (row | {each: confidences_cell(row[each])} for row in rows))
    else:
        print_csv(columns, rows)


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


def _explanation(tagger: "ti.Tagger", document: "ti.Document", tags: "ti.Tags") -> Row:
    tests, words = tagger.explain(document, tags), {}
    if model := tagger.model:
        for name in tags.category_confidences:
            weights = model.weighty_words(document.titled_text, tags.language, name)
            words[name] = {word: round(weight, 3) for word, weight in weights}
    return {
        "origins": tags.origins,
        "bridge": model.bridge(tags.language) if model else None,
        "words": words.get(tags.model or "", {}),
        "words_by_category": words,
        "model": tags.model,
        "rules": {name: [one._asdict() for one in steps] for name, steps in tests.items()},
    }


def _rounded(confidence: float | None) -> str:
    return "" if confidence is None else f"{confidence:.2f}"


def _print_explanation(row: Row) -> None:
    say(f"{row['id']}: {row['language']} ({row['confidence']:.2f})")
    for name, origin in row["origins"].items():
        say(f"  {name}: {origin}")
        if (words := row["words_by_category"].get(name)) is not None:
            say(f"    confidence {_rounded(row['category_confidences'][name])}")
            if weights := [f"{word} {weight:+.2f}" for word, weight in words.items()]:
                say(f"    words: {', '.join(weights)}")
        for test in row["rules"].get(name, ()):
            matched = " ".join((test["matched"] or "").split())
            location = f" at {test['start']}: {matched}" if test["matched"] else ""
            say(f"    {'yes' if test['success'] else 'no ':3} {test['test']}{location}")


@click.command()
@options.sources
@options.identifying
@options.reading
@number("--top", "Languages to rank. Default: 3.", least=1, default=3)
@flag("--spans", "Also find where the language changes.")
@options.as_json
def detect(reader: Reader, top: int, spans: bool, as_json: bool, **given: Value) -> None:
    """Print each document's language, the runners-up and, on request, each language's share."""
    identifier = ti.make_identifier(**options.tagging_options(given))
    if not isinstance(identifier, ti.TableIdentifier):
        raise ti.TrigramError(f"{given['table']}: only a language table can rank; use tag")
    tagger = ti.Tagger(identifier=identifier)

    def described(document: "ti.Document") -> Row:
        row = {"id": document.id, **tagger.detect(document)._asdict()}
        row["ranking"] = dict(identifier.rank(tagger.language_text(document), top))
        if spans:
            row["shares"] = identifier.shares(document.text)
            row["spans"] = [span._asdict() for span in identifier.spans(document.text)]
        return row

    def listed(values: dict[str, float]) -> str:
        return ", ".join(f"{code} {value:.2f}" for code, value in values.items())

    rows = map(described, reader.read(ti.read_documents))
    if as_json:
        print_json(rows)
        return
    names = ["ranking", "shares"] if spans else ["ranking"]
    cells = ([row["id"], row["language"], *(listed(row[name]) for name in names)] for row in rows)
    print_table(["id", "language", *names], cells)


@click.command()
@options.sources
@options.tagging
@options.reading
@flag("--reclassify", "Score the tags as they are after reclassify.")
@number("--misjudged", "Misjudged documents to list in the table. Default: 10.", default=10)
@value("--html", "FILE", "Also write a self-contained report; - prints it.")
@options.as_json
def evaluate(reader: Reader, html: str | None, as_json: bool, **given: Value) -> None:
    """Score the tags against the records' own languages and categories.

    A subfolder's name is its files' category or, with neither rules nor a model, their language.
    """
    from trigram_index.evaluation import COLUMNS

    inputs = Inputs(reader, given["rules"], given["model"], given["table"])
    if html and html != "-":
        inputs.check(html, Output.REPORT)
    tagger, about = options.tagger(given), _about(reader.sources, given)
    folders = "category" if tagger.rules or tagger.model else "language"
    documents = reader.read(ti.read_answers, folders=folders)
    results = ti.evaluate(documents, tagger, reclassify=given["reclassify"])
    if html == "-":
        protect_standard_output(inputs.paths())
        click.echo(ti.html_report(results, about).encode())
        return
    if html:
        write_atomically(html, ti.html_report(results, about).encode(), inputs.paths())
    if as_json:
        print_json([{kind: scores.as_dict() for kind, scores in results.items()}])
        return
    for kind, scores in results.items():
        _print_scores(kind, scores, given["misjudged"])
    say(*(f"{name}: {meaning}" for name, meaning in COLUMNS.items()), "")
    say(*(f"{name}: {value}" for name, value in about.items()))


def _about(sources: tuple[str, ...], given: Given) -> dict[str, str]:
    """What was scored, and with which files and options."""
    names = ", ".join("standard input" if one == "-" else one for one in sources[:_MOST_SOURCES])
    more = len(sources) - _MOST_SOURCES
    about = {"Source": f"{names} and {more:,} more" if more > 0 else names}
    about |= {name.title(): given[name] or "none" for name in ("model", "rules")}
    for name in (*_LANGUAGE_OPTIONS, "min_category_confidence"):
        if given[name] not in (None, ""):
            about[name.replace("_", " ").capitalize()] = str(given[name])
    return about | ({"Reclassified": "yes"} if given["reclassify"] else {})


def _print_scores(kind: str, scores: "ti.Scores", listed: int) -> None:
    from trigram_index.evaluation import COLUMNS, joined, percent

    say(f"{kind}: {scores.headline}")
    if scores.warning:
        say(scores.warning)
    if kind != "language":
        shares = scores.accuracy_by_language.items()
        say(", ".join(f"{code} {percent(share)}" for code, share in shares))
    labels = [[name, one.documents, *map(percent, one[1:])] for name, one in scores.labels.items()]
    # Each label gives a mistake in turn, so that a short list isn't all of one label.
    groups = enumerate(scores.mistakes.values())
    ranked = [(turn, place, one) for place, group in groups for turn, one in enumerate(group)]
    chosen = sorted(sorted(ranked)[:listed], key=lambda item: item[1])
    wrong = [[one.id, joined(one.expected), joined(one.found), one.title] for _, _, one in chosen]
    matrix_note, list_note = scores.matrix_note(_MOST_IN_MATRIX), None
    if 0 < len(wrong) < len(ranked):
        list_note = f"These are {len(wrong):,} of {len(ranked):,}; --misjudged N lists more."
    for header, rows, note in (
        ([kind, *COLUMNS], labels, None),
        (*scores.matrix(_MOST_IN_MATRIX), matrix_note and f"{matrix_note} --json has them all."),
        (["misjudged", "expected", "found", "title"], wrong, list_note),
    ):
        if rows:
            say("")
            print_table(header, rows)
        if note:
            say(note)
    say("")
