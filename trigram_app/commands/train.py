"""The commands that make models and tables."""

import os
from collections import Counter
from collections.abc import Container, Iterable, Sequence
from itertools import count

import click

import trigram_index as ti
from trigram_app import options, overwrite_guard
from trigram_app.output import print_json, print_table, progress_bar, safe, say
from trigram_index.base.document import category_key, without_margins
from trigram_index.base.files import write_atomically


@click.command()
@click.argument("sources", nargs=-1, metavar="[SOURCE]...")
@options.output
@click.option(
    "--vectors",
    is_flag=True,
    help="Add word vectors, downloaded once, for languages that the shipped dictionary lacks.",
)
@click.option(
    "--encoder", is_flag=True, help="Best for short texts, and slower. Implies --vectors."
)
@click.option(
    "--vectors-from", metavar="NAME|DIR", help="A model on the Hugging Face hub, or in a folder."
)
@click.option(
    "--descriptions",
    metavar="FILE",
    help="TOML lines of name = 'a few words'. Sources are then optional.",
)
@click.option("--topics", type=int, metavar="N", help="Find N topics in unlabelled documents.")
@click.option(
    "--write-descriptions", "written", metavar="FILE", help="Also save the topics as words to edit."
)
@click.option(
    "--method",
    metavar="NAME",
    default="default",
    help="default; bayes, which is Escobar-Acevedo et al.'s; or profiles, which is Wright's.",
)
@click.option(
    "--translate",
    type=click.Choice(["training", "documents"]),
    help="What bayes translates. Default: training.",
)
@options.profile_size
@click.option(
    "--dictionary",
    "dictionaries",
    multiple=True,
    metavar="en-fr=FILE",
    help="Add a word list or a FreeDict file; en-fr alone is the installed FreeDict.",
)
@click.option(
    "--apertium", "pairs", multiple=True, metavar="en-es", help="An installed Apertium pair."
)
@options.reading
@options.as_json
def train(
    sources: tuple[str, ...],
    output: str,
    vectors: bool,
    encoder: bool,
    vectors_from: str | None,
    descriptions: str | None,
    topics: int | None,
    written: str | None,
    method: str,
    translate: str | None,
    profile_size: int | None,
    dictionaries: tuple[str, ...],
    pairs: tuple[str, ...],
    as_json: bool,
    **given: options.Value,
) -> None:
    """Train categories from labelled records, a folder for each, descriptions or topics."""
    if not sources and descriptions is None:
        raise click.UsageError("give a SOURCE of documents, or --descriptions FILE")
    if written and topics is None:
        raise click.UsageError("--write-descriptions needs --topics N")
    lists = [_dictionary_path(text) for text in dictionaries]
    inputs = overwrite_guard.Inputs([*lists, descriptions], sources, given)
    overwrite_guard.check(output, overwrite_guard.MODEL, inputs)
    if written:
        if os.path.realpath(written) == os.path.realpath(output):
            raise click.UsageError("--output and --write-descriptions name the same file")
        overwrite_guard.check(written, overwrite_guard.TOPICS, inputs)
    translators = [*map(_dictionary, dictionaries), *(ti.Apertium(*_pair(pair)) for pair in pairs)]
    with options.Skips(given["strict"]) as skips:
        with progress_bar("Reading") as progress:
            read = ti.read_labelled if topics is None else ti.read_documents
            reading = options.read_options(given)
            found = read(sources, reading, on_error=skips, progress=progress) if sources else []
            documents, total = (list(found), 0) if topics is None else sample(found)
        with progress_bar("Training") as progress:
            if progress:
                progress(0, 0)
            model = ti.train_model(
                [one.titled_text for one in documents],
                [one.categories for one in documents if topics is None],
                method,
                languages=[one.language for one in documents],
                translators=translators,
                translate=translate,
                profile_size=profile_size,
                vectors=vectors_from or vectors or None,
                descriptions=descriptions,
                encoder=encoder,
                topics=topics,
            )
        model.save(output, sources=inputs.paths())
        if written:
            from trigram_index.classifiers.descriptions import descriptions_toml

            write_atomically(written, descriptions_toml(model.topics), inputs.paths())
        if topics is None:
            _print_categories(model, documents, translators, as_json)
        else:
            print_topics(model, documents, total, as_json)


def _print_categories(
    model: "ti.Classifier",
    documents: "list[ti.Document]",
    translators: "Sequence[ti.Translator]",
    as_json: bool,
) -> None:
    keys = Counter(key for one in documents for key in set(map(category_key, one.categories)))
    counts = {name: keys[category_key(name)] for name in model.categories}
    codes = [*model.languages, *(code for one in translators for code in (one.source, one.target))]
    bridges = {code: model.bridge(code) for code in codes}
    if as_json:
        summary = {"documents": len(documents), "categories": counts, "bridges": bridges}
        print_json([summary | {"several_labels": model.several_labels}])
        return
    print_table(["category", "documents"], sorted(counts.items()))
    if model.several_labels:
        rows = sum(len(one.categories) > 1 for one in documents)
        say(f"The model gives a document several categories, or none: {rows:,} here have several.")
    else:
        say("The model gives a document one category at most.")
    say()
    print_table(["language", "bridge"], [*bridges.items(), *_other_bridges(model, bridges)])


def _other_bridges(model: "ti.Classifier", named: Container[str]) -> list[tuple[str, str]]:
    """How many of the other languages that can be detected have each bridge."""
    codes = (code for code in ti.make_identifier().languages if code not in named)
    counts, last = Counter(map(model.bridge, codes)), model.bridge("und")
    rows = [(f"{count} more", bridge) for bridge, count in counts.most_common() if bridge != last]
    return [*rows, ("any other", last)]


@click.command("train-languages")
@options.sources
@options.output
@click.option(
    "--method",
    type=click.Choice(["table", "profiles", "stop-words"]),
    default="table",
    help="The last two are Wright's searches; stop-words reads each text as a list.",
)
@options.profile_size
@click.option("--add", is_flag=True, help="Add to the shipped table, or to the one in --table.")
@click.option("--table", metavar="FILE", help="The table to add to.")
@click.option("--language", metavar="CODE", help="The language of all the sources.")
@options.reading
def train_languages(
    sources: tuple[str, ...],
    output: str,
    method: str,
    profile_size: int | None,
    add: bool,
    table: str | None,
    language: str | None,
    **given: options.Value,
) -> None:
    """Train a language table. A record, a subfolder or a file's name gives each text's language."""
    inputs = overwrite_guard.Inputs([table], sources, given)
    overwrite_guard.check(output, overwrite_guard.LANGUAGE_TABLE, inputs)
    base = ti.LanguageTable.load(table) if table else ti.LanguageTable.shipped() if add else None
    with options.Skips(given["strict"]) as skips:
        reading = options.read_options(given)
        texts = ti.read_by_language(sources, reading, on_error=skips, language=language)
        trained = ti.train_table(texts, method, base=base, profile_size=profile_size)
        trained.save(output, sources=inputs.paths())
        print_table(
            ["language", "characters"],
            [(code, sum(map(len, samples))) for code, samples in texts.items()],
        )
        say(f"{len(ti.make_identifier(table=trained).languages)} languages in {output}")


@click.command("stop-words")
@options.sources
@options.output
@click.option("--share", type=float, default=0.5, metavar="P", help="Of documents. Default: 0.5.")
@options.reading
def stop_words(sources: tuple[str, ...], output: str, share: float, **given: options.Value) -> None:
    """List the words that are in most of each language's documents, for index --stop-words."""
    from trigram_index.text.stop_words import stop_words_toml

    inputs = overwrite_guard.Inputs([], sources, given)
    overwrite_guard.check(output, overwrite_guard.STOP_WORDS, inputs)
    with options.Skips(given["strict"]) as skips:
        documents = ti.read_documents(sources, options.read_options(given), on_error=skips)
        lists = ti.derive_stop_words(documents, share)
        if not lists:
            raise ti.TrigramError("no language has the ten documents that a list needs")
        write_atomically(output, stop_words_toml(lists), inputs.paths())
        print_table(["language", "words"], [(code, len(words)) for code, words in lists.items()])


def _pair(text: str) -> list[str]:
    codes = text.split("-")
    if len(codes) != 2:
        raise ti.TrigramError(f"{text!r} is not a pair of languages such as en-fr")
    return codes


def _dictionary_path(text: str) -> str:
    return os.path.expanduser(text.partition("=")[2])


def _dictionary(text: str) -> "ti.WordList":
    pair, path = _pair(text.partition("=")[0]), _dictionary_path(text)
    return ti.WordList.load(path, *pair) if path else ti.WordList.freedict(*pair)


_WORDS, _TITLES, _TITLE_CHARACTERS, _LANGUAGE_SHARE = 12, 3, 90, 0.1


def sample(documents: "Iterable[ti.Document]") -> "tuple[list[ti.Document], int]":
    """Some of any number of documents, without their labels and menus, and that number."""
    from trigram_index.classifiers.topics import sampled

    counter = count()
    bare = (
        one._replace(text=without_margins(one.text, one.margins), margins=(), categories=())
        for one, _ in zip(documents, counter, strict=False)
    )
    return sampled(bare, lambda one: one.titled_text), next(counter)


def print_topics(
    model: "ti.Classifier", documents: "Sequence[ti.Document]", total: int, as_json: bool
) -> None:
    """The sizes are for all `total` documents, of which these are a sample."""
    members: dict[str | None, list[tuple[float, str, str]]] = {name: [] for name in model.topics}
    for one, tags in ti.Tagger(model=model).tag_stream(documents):
        title = " ".join((one.title.strip() or one.text)[:_TITLE_CHARACTERS].split())
        members.setdefault(tags.model, []).append(
            (-(tags.category_confidence or 0), title, tags.language)
        )
    scale, topics = total / len(documents), []
    for name in sorted(model.topics, key=lambda name: -len(members[name])):
        surest = sorted(members[name])
        codes = Counter(code for _, _, code in surest).most_common()
        firsts = {code: title for _, title, code in reversed(surest)}  # each language's surest
        main = (firsts[code] for code, size in codes if size >= _LANGUAGE_SHARE * len(surest))
        titles = dict.fromkeys([*main, *(title for _, title, _ in surest)])
        languages = {code: round(scale * size) for code, size in codes}
        size, words = round(scale * len(members[name])), model.topics[name].split()
        topics.append((name, size, words, languages, list(titles)[:_TITLES]))
    if as_json:
        keys = "name", "documents", "words", "languages", "titles"
        listed = [dict(zip(keys, topic, strict=True)) for topic in topics]
        print_json([{"documents": total, "sampled": len(documents), "topics": listed}])
        return
    for name, size, words, languages, typical in topics:
        shares = ", ".join(f"{code} {number:,}" for code, number in languages.items())
        click.secho(safe(name), bold=True, nl=False)
        say(f": {size:,} documents ({shares})")
        say(f"  words: {' '.join(words[:_WORDS])}")
        for title in typical:
            say(f"  - {title}")
    if none := round(scale * len(members.get(None, ()))):
        say(f"{none:,} with no topic")
    if scale > 1:
        say(f"The sizes are estimated from {len(documents):,} of the {total:,} documents.")


@click.command()
@options.sources
@options.output
@options.reading
def frequencies(sources: tuple[str, ...], output: str, **given: options.Value) -> None:
    """Count a collection's trigrams, for compile to order each rule's tests by."""
    inputs = overwrite_guard.Inputs([], sources, given)
    overwrite_guard.check(output, overwrite_guard.FREQUENCIES, inputs)
    with options.Skips(given["strict"]) as skips:
        with progress_bar("Reading") as progress:
            documents = ti.read_documents(
                sources, options.read_options(given), on_error=skips, progress=progress
            )
            counted = ti.Frequencies.count(one.titled_text for one in documents)
        counted.save(output, sources=inputs.paths())
        say(f"{(counted.table > 0).sum()} different trigrams in {output}")


@click.command("compile")
@click.argument("path", metavar="RULES")
@click.option("--output", "-o", metavar="FILE", help="Save the tables here. Default: print them.")
@click.option("--frequencies", "counted", metavar="FILE", help="Default: the shipped ones.")
def compile_rules(path: str, output: str | None, counted: str | None) -> None:
    """Turn rules into tables of trigram tests, which --rules also takes."""
    inputs = overwrite_guard.Inputs([path, counted])
    if output:
        overwrite_guard.check(output, overwrite_guard.COMPILED_RULES, inputs)
    rules = ti.Rules.load(path, ti.Frequencies.load(counted) if counted else None)
    if output:
        rules.save(output, sources=inputs.paths())
        say(f"{len(rules)} rules in {output}")
        return
    for name in rules.names:
        for line in (name, *rules.plan(name).split("\n"), ""):
            say(line)
