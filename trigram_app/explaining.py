"""In words for people: why a document has its category, and why some have none."""

from collections.abc import Iterator, Mapping

from trigram_app.options import Value
from trigram_app.output import print_table, say

_REASONS = {
    "neighbors": "similar documents",
    "corrections": "documents that were corrected or came with a category",
    "collection": "words that go with the new category in other documents",
    "shares": "the model gave the first category too freely in this language",
    "model": "the model leant that way too",
}


def print_explanation(name: str, why: Mapping[str, Value]) -> None:
    first = _with_confidence(why["first"], why["first_confidence"])
    given = [category for category, origin in why["origins"].items() if origin == "supplied"]
    if why["corrected"]:
        names = [category for category, origin in why["origins"].items() if origin != "rule"]
        say(f"{name}: {first} → {', '.join(names) or 'none'}, by a correction")
    elif given:
        say(f"{name}: came with {', '.join(given)}")
    else:
        say(f"{name}: {first} → {_with_confidence(why['category'], why['category_confidence'])}")
    for category, words in (why["first"], why["first_words"]), (why["category"], why["words"]):
        if words:
            say(f"The model's words for {category}: {', '.join(one['word'] for one in words)}")
    for rule, tests in why["rules"].items():
        matched = ", ".join(dict.fromkeys(test["matched"] for test in tests if test["matched"]))
        say(f"The rule {rule} holds: {matched}" if matched else f"The rule {rule} holds")
    for reason in why["reasons"]:
        evidence = ", ".join([*reason["documents"], *reason["words"]])
        cause = f"Moved by ({reason['weight']:.0%}) {_REASONS.get(reason['kind'], reason['kind'])}"
        say(f"{cause}: {evidence}" if evidence else cause)
    if why["neighbors"]:
        rows = [
            [one["id"], f"{one['similarity']:.3f}", one["first"] or "", one["category"] or ""]
            for one in why["neighbors"]
        ]
        print_table(["neighbour", "similarity", "first", "category"], rows)
    say()


def _with_confidence(category: str | None, confidence: float | None) -> str:
    if category is None:
        return "none"
    return category if confidence is None else f"{category} ({confidence:.2f})"


def uncategorized_lines(counts: Mapping[str, int], bridges: Mapping[str, str]) -> Iterator[str]:
    """How many documents the model gave no category, by cause, and what would help."""
    if not counts:
        return
    from trigram_index.base.language_codes import UNDETERMINED
    from trigram_index.categories.classifier import SHARED_WORDS
    from trigram_index.categories.vector_model import NO_VECTORS

    remedies = {
        SHARED_WORDS: "train with --vectors, or add labelled documents in this language",
        NO_VECTORS: "add labelled documents in this language",
    }
    others = 0
    for code, count in sorted(counts.items()):
        if code != UNDETERMINED and (remedy := remedies.get(bridges.get(code, ""))):
            cause = f"{code}: {count} got no category, with no bridge from the model's languages"
            yield f"{cause}; {remedy}"
        else:
            others += count
    if others:
        yield (
            f"{others} got no category, as the model was unsure; "
            "--min-category-confidence 0 makes it guess"
        )
