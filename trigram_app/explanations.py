"""In words for people: why a document has its category."""

from collections.abc import Mapping

from trigram_app.options import Value
from trigram_app.output import print_table, say

_REASONS = {
    "neighbors": "similar documents",
    "neighbor_scores": "similar documents that lean towards the new category",
    "corrections": "documents that were corrected or came with a category",
    "collection": "words that go with the new category in other documents",
    "shares": "the model gave the first category too freely in this language",
    "model": "the model leant that way too",
}


def print_explanation(name: str, why: Mapping[str, Value]) -> None:
    first = _listed(why["first_confidences"])
    given = [category for category, origin in why["origins"].items() if origin == "supplied"]
    if why["corrected"]:
        names = [category for category, origin in why["origins"].items() if origin != "rule"]
        say(f"{name}: {first} → {', '.join(names) or 'none'}, by a correction")
    elif given:
        say(f"{name}: came with {', '.join(given)}")
    else:
        say(f"{name}: {first} → {_listed(why['category_confidences'])}")
    if why["first"] is None and not (why["bridged"] or given):
        say("The model was not trained in this language, and has no dictionary or vectors for it")
    for category, words in why["words_by_category"].items():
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
    say("")


def _listed(confidences: Mapping[str, float | None]) -> str:
    labels = (name if one is None else f"{name} ({one:.2f})" for name, one in confidences.items())
    return ", ".join(labels) or "none"
