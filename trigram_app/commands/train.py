"""The commands that make files to tag with: category models, language tables, lists and rules."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import count

import click

import trigram_index as ti
from trigram_app import options
from trigram_app.options import Reader, Value, choice, flag, repeated, value
from trigram_app.output import print_json, print_table, progress_bar, safe, say
from trigram_app.overwrite_guard import Inputs, Output
from trigram_index.base.document import Document, category_key, without_margins
from trigram_index.base.files import write_atomically

# What is shown of a topic. A language with this share of its documents gets one of its titles.
_WORDS, _TITLES, _TITLE_CHARACTERS, _LANGUAGE_SHARE = 12, 3, 90, 0.1
_VECTORS = "Add word vectors, downloaded once, for languages that the shipped dictionary lacks."
_METHODS = "default; bayes, which is Escobar-Acevedo et al.'s; or profiles, which is Wright's."
_DICTIONARY = "Add a word list or a FreeDict file; en-fr alone is the installed FreeDict."
_LANGUAGE_METHODS = "The last two are Wright's searches; stop-words reads each text as a list."


@click.command()
@click.argument("sources", nargs=-1, metavar="[SOURCE]...")
@options.output
@flag("--vectors", _VECTORS)
@flag("--encoder", "Best for short texts, and slower. Implies --vectors.")
@value("--vectors-from", "NAME|DIR", "A model on the Hugging Face hub, or in a folder.")
@value("--descriptions", "FILE", "TOML lines of name = 'a few words'. Sources are then optional.")
@value("--topics", "N", "Find N topics in unlabelled documents.", type=int)
@value("--write-descriptions", "FILE", "Also save the topics as words to edit.")
@value("--method", "NAME", _METHODS, default="default")
@choice("--translate", "training documents", "What bayes translates. Default: training.")
@options.profile_size
@repeated("--dictionary", "en-fr=FILE", _DICTIONARY)
@repeated("--apertium", "en-es", "An installed Apertium pair.")
@options.reading
@options.as_json
def train(reader: Reader, output: str, topics: int | None, as_json: bool, **given: Value) -> None:
    """Train categories from labelled records, a folder for each, descriptions or topics."""
    from trigram_index.classifiers.descriptions import descriptions_toml

    written = given.pop("write_descriptions")
    if not reader.sources and given["descriptions"] is None:
        raise click.UsageError("give a SOURCE of documents, or --descriptions FILE")
    if written and topics is None:
        raise click.UsageError("--write-descriptions needs --topics N")
    inputs = Inputs(reader, *map(_dictionary_path, given["dictionary"]), given["descriptions"])
    inputs.check(output, Output.MODEL)
    if written:
        if os.path.realpath(written) == os.path.realpath(output):
            raise click.UsageError("--output and --write-descriptions name the same file")
        inputs.check(written, Output.TOPICS)
    translators: list[ti.Translator] = list(map(_dictionary, given.pop("dictionary")))
    translators += (ti.Apertium(*_pair(pair)) for pair in given.pop("apertium"))
    with progress_bar("Reading") as progress:
        read = ti.read_labelled if topics is None else ti.read_documents
        found: Iterable[Document] = reader.read(read, progress=progress) if reader.sources else []
        documents, total = (list(found), 0) if topics is None else _sample(found)
    texts = [one.titled_text for one in documents]
    categories = [one.categories for one in documents if topics is None]
    given["languages"] = [one.language for one in documents]
    given["vectors"] = given.pop("vectors_from") or given["vectors"] or None
    with progress_bar("Training") as progress:
        if progress:
            progress(0, 0)
        model = ti.train_model(texts, categories, translators=translators, topics=topics, **given)
    model.save(output, sources=inputs.paths())
    if written:
        write_atomically(written, descriptions_toml(model.topics), inputs.paths())
    if topics is None:
        translated = [code for one in translators for code in (one.source, one.target)]
        _print_categories(model, documents, translated, as_json)
    else:
        _print_topics(model, documents, total, as_json)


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


def _sample(documents: Iterable[Document]) -> tuple[list[Document], int]:
    """Some of any number of documents, without their labels and menus, and that number."""
    from trigram_index.classifiers.topics import sampled

    counter = count()
    bare = (
        one._replace(text=without_margins(one.text, one.margins), margins=(), categories=())
        for one, _ in zip(documents, counter, strict=False)
    )
    return sampled(bare, lambda one: one.titled_text), next(counter)


def _print_categories(
    model: "ti.Classifier", documents: Sequence[Document], translated: list[str], as_json: bool
) -> None:
    keys = Counter(key for one in documents for key in set(map(category_key, one.categories)))
    counts = {name: keys[category_key(name)] for name in model.categories}
    bridges = {code: model.bridge(code) for code in (*model.languages, *translated)}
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
    say("")
    detected = (code for code in ti.make_identifier().languages if code not in bridges)
    others, last = Counter(map(model.bridge, detected)), model.bridge("und")
    more = [(f"{count} more", bridge) for bridge, count in others.most_common() if bridge != last]
    print_table(["language", "bridge"], [*bridges.items(), *more, ("any other", last)])


def _print_topics(
    model: "ti.Classifier", documents: Sequence[Document], total: int, as_json: bool
) -> None:
    """The sizes are for all `total` documents, of which these are a sample."""
    members: dict[str | None, list[tuple[float, str, str]]] = {name: [] for name in model.topics}
    for one, tags in ti.Tagger(model=model).tag_stream(documents):
        title = " ".join((one.title.strip() or one.text)[:_TITLE_CHARACTERS].split())
        doubt = -(tags.category_confidence or 0)
        members.setdefault(tags.model, []).append((doubt, title, tags.language))
    scale, topics = total / len(documents), []
    for name in sorted(model.topics, key=lambda name: -len(members[name])):
        surest = sorted(members[name])
        codes = Counter(code for _, _, code in surest).most_common()
        firsts = {code: title for _, title, code in reversed(surest)}  # each language's surest
        main = (firsts[code] for code, size in codes if size >= _LANGUAGE_SHARE * len(surest))
        titles = list(dict.fromkeys([*main, *(title for _, title, _ in surest)]))[:_TITLES]
        languages = {code: round(scale * size) for code, size in codes}
        size, words = round(scale * len(surest)), model.topics[name].split()
        topics.append((name, size, words, languages, titles))
    if as_json:
        keys = "name", "documents", "words", "languages", "titles"
        listed = [dict(zip(keys, topic, strict=True)) for topic in topics]
        print_json([{"documents": total, "sampled": len(documents), "topics": listed}])
        return
    for name, size, words, languages, titles in topics:
        shares = ", ".join(f"{code} {number:,}" for code, number in languages.items())
        click.secho(safe(name), bold=True, nl=False)
        say(f": {size:,} documents ({shares})")
        say(f"  words: {' '.join(words[:_WORDS])}", *(f"  - {title}" for title in titles))
    if none := round(scale * len(members.get(None, ()))):
        say(f"{none:,} with no topic")
    if scale > 1:
        say(f"The sizes are estimated from {len(documents):,} of the {total:,} documents.")


@click.command("train-languages")
@options.sources
@options.output
@choice("--method", "table profiles stop-words", _LANGUAGE_METHODS, default="table")
@options.profile_size
@flag("--add", "Add to the shipped table, or to the one in --table.")
@value("--table", "FILE", "The table to add to.")
@value("--language", "CODE", "The language of all the sources.")
@options.reading
def train_languages(reader: Reader, output: str, table: str | None, **given: Value) -> None:
    """Train a language table. A record, a subfolder or a file's name gives each text's language."""
    inputs = Inputs(reader, table)
    inputs.check(output, Output.LANGUAGE_TABLE)
    shipped = ti.LanguageTable.shipped() if given["add"] and not table else None
    base = ti.LanguageTable.load(table) if table else shipped
    texts = reader.read(ti.read_by_language, language=given["language"])
    trained = ti.train_table(texts, given["method"], base=base, profile_size=given["profile_size"])
    trained.save(output, sources=inputs.paths())
    sizes = [(code, sum(map(len, samples))) for code, samples in texts.items()]
    print_table(["language", "characters"], sizes)
    say(f"{len(ti.make_identifier(table=trained).languages)} languages in {output}")


@click.command("stop-words")
@options.sources
@options.output
@value("--share", "P", "Of documents. Default: 0.5.", type=float, default=0.5)
@options.reading
def stop_words(reader: Reader, output: str, share: float) -> None:
    """List the words that are in most of each language's documents, for index --stop-words."""
    from trigram_index.text.stop_words import stop_words_toml

    Inputs(reader).check(output, Output.STOP_WORDS)
    lists = ti.derive_stop_words(reader.read(ti.read_documents), share)
    if not lists:
        raise ti.TrigramError("no language has the ten documents that a list needs")
    write_atomically(output, stop_words_toml(lists), Inputs(reader).paths())
    print_table(["language", "words"], [(code, len(words)) for code, words in lists.items()])


@click.command()
@options.sources
@options.output
@options.reading
def frequencies(reader: Reader, output: str) -> None:
    """Count a collection's trigrams, for compile to order each rule's tests by."""
    Inputs(reader).check(output, Output.FREQUENCIES)
    with progress_bar("Reading") as progress:
        documents = reader.read(ti.read_documents, progress=progress)
        counted = ti.Frequencies.count(one.titled_text for one in documents)
    counted.save(output, sources=Inputs(reader).paths())
    say(f"{(counted.table > 0).sum()} different trigrams in {output}")


@click.command("compile")
@click.argument("path", metavar="RULES")
@value("--output -o", "FILE", "Save the tables here. Default: print them.")
@value("--frequencies counted", "FILE", "Default: the shipped ones.")
def compile_rules(path: str, output: str | None, counted: str | None) -> None:
    """Turn rules into tables of trigram tests, which --rules also takes."""
    inputs = Inputs(None, path, counted)
    if output:
        inputs.check(output, Output.COMPILED_RULES)
    rules = ti.Rules.load(path, ti.Frequencies.load(counted) if counted else None)
    if output:
        rules.save(output, sources=inputs.paths())
        say(f"{len(rules)} rules in {output}")
        return
    for name in rules.names:
        say(name, *rules.plan(name).split("\n"), "")
