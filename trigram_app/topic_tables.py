"""What `train --topics` reads, and what it prints."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import count

import click

import trigram_index as ti
from trigram_app.output import print_json, safe, say
from trigram_index.base.document import without_margins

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
