"""How well tags agree with known answers, as scores and as an HTML page that loads nothing."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from trigram_index.base.document import Document, category_key, commonest_spellings
from trigram_index.base.errors import TrigramError
from trigram_index.base.language_codes import language_codes, supplied_language
from trigram_index.readers.sources import answers_of
from trigram_index.tagging.tables import tag_collection
from trigram_index.tagging.tagger import Tagger

NONE = "(none)"
COLUMNS = {
    "documents": "how many documents should have the label",
    "accuracy": "the share of those that got exactly their labels, with none missing or extra",
    "precision": "of the documents that were given the label, the share that should have it",
    "recall": "of the documents that should have the label, the share that were given it",
    "F1": "the harmonic mean of precision and recall; micro-F1 counts all the labels together",
}
_EXCERPT = 120
_RULES_NAMED = 10
_TEMPLATE = Path(__file__).with_suffix(".html")
_MOST_IN_MATRIX = 150


class Judgement(NamedTuple):
    id: str
    language: str
    expected: frozenset[str]
    found: frozenset[str]
    excerpt: str = ""
    title: str = ""

    def as_dict(self) -> dict[str, object]:
        labels = {"expected": sorted(self.expected), "found": sorted(self.found)}
        return {"id": self.id, "title": self.title, **labels, "excerpt": self.excerpt}


class LabelScore(NamedTuple):
    documents: int
    accuracy: float | None  # the share of its documents that got exactly their labels
    precision: float | None  # None where there is nothing to divide by
    recall: float | None
    f1: float


@dataclass
class Scores:
    """How well the languages, or the categories, that a tagger gave agree with known answers.

    A document is right if it got exactly its labels. `unscored_rules` names the rules that were
    left out because no document has their name as a category.
    """

    judgements: list[Judgement] = field(default_factory=list, repr=False)
    unscored_rules: list[str] = field(default_factory=list)

    @property
    def accuracy(self) -> float:
        """The share of documents that got exactly their labels."""
        return 1 - len(self.misjudged) / len(self.judgements)

    @property
    def micro_f1(self) -> float | None:
        """F1 over every pair of a document and a label, which credits a partly right answer."""
        both = sum(len(one.expected & one.found) for one in self.judgements)
        return _share(2 * both, sum(len(one.expected) + len(one.found) for one in self.judgements))

    @property
    def headline(self) -> str:
        """The accuracy in words, with micro-F1 if a document has several labels."""
        line = f"{percent(self.accuracy)} of {len(self.judgements):,} right"
        several = any(len(one.expected) > 1 or len(one.found) > 1 for one in self.judgements)
        return f"{line}, micro-F1 {percent(self.micro_f1)}" if several else line

    @property
    def misjudged(self) -> list[Judgement]:
        """The documents that didn't, each with its `expected` and `found` labels."""
        return [one for one in self.judgements if one.expected != one.found]

    @property
    def mistakes(self) -> dict[str, list[Judgement]]:
        """`misjudged` by what was expected, then by what was found, each the commonest first."""
        misjudged, groups = self.misjudged, dict[str, list[Judgement]]()
        pairs = Counter((one.expected, one.found) for one in misjudged)
        misjudged.sort(key=lambda one: (-pairs[one.expected, one.found], joined(one.found)))
        for one in misjudged:
            groups.setdefault(joined(one.expected), []).append(one)
        return dict(sorted(groups.items(), key=lambda group: (-len(group[1]), group[0])))

    @property
    def labels(self) -> dict[str, LabelScore]:
        """Each label's number of documents, accuracy, precision, recall and F1."""
        expected, found, both, exact = (Counter[str]() for _ in range(4))
        for one in self.judgements:
            expected.update(one.expected)
            found.update(one.found)
            both.update(one.expected & one.found)
            exact.update(one.expected if one.expected == one.found else ())
        scores = {}
        for name in sorted(expected | found):
            count, given, right = expected[name], found[name], both[name]
            shares = _share(exact[name], count), _share(right, given), _share(right, count)
            scores[name] = LabelScore(count, *shares, 2 * right / (count + given))
        return scores

    @property
    def accuracy_by_language(self) -> dict[str, float]:
        """The accuracy among the documents of each language."""
        totals = Counter(one.language for one in self.judgements)
        wrong = Counter(one.language for one in self.misjudged)
        return {code: 1 - wrong[code] / totals[code] for code in sorted(totals)}

    @property
    def confusion(self) -> dict[str, dict[str, int]]:
        """Counts by what was expected, then by what was found."""
        pairs = Counter((joined(one.expected), joined(one.found)) for one in self.judgements)
        rows: dict[str, dict[str, int]] = {}
        for (expected, found), count in sorted(pairs.items()):
            rows.setdefault(expected, {})[found] = count
        return rows

    def matrix(self, most: int) -> tuple[list[str], list[list[str | int]]]:
        """The confusion matrix's header and rows: past `most` labels, only the most confused."""
        confusion, errors = self.confusion, Counter[str]()
        for one in self.misjudged:
            errors.update([joined(one.expected), joined(one.found)])
        names = sorted({*confusion, *errors})
        if len(names) > most:
            names = sorted(name for name, _ in errors.most_common(most))
        shown = ((name, confusion[name]) for name in names if name in confusion)
        header = ["expected \\ found", *names]
        return header, [[name, *(row.get(found, 0) for found in names)] for name, row in shown]

    def matrix_note(self, most: int) -> str | None:
        """A sentence about what `matrix` leaves out, if anything."""
        confusion, shown = self.confusion, len(self.matrix(most)[0]) - 1
        total = len({*confusion, *(found for row in confusion.values() for found in row)})
        if shown == total:
            return None
        if not shown:
            return f"The confusion matrix is left out: none of its {total:,} labels was confused."
        return f"The confusion matrix shows only the {shown} most confused of {total:,} labels."

    @property
    def warning(self) -> str | None:
        """A sentence about `unscored_rules`, if there are any."""
        if not self.unscored_rules:
            return None
        names, more = self.unscored_rules[:_RULES_NAMED], len(self.unscored_rules) - _RULES_NAMED
        listed = ", ".join(names) + (f" and {more:,} more" if more > 0 else "")
        return f"Rules left out, because no document has their name as a category: {listed}"

    def as_dict(self) -> dict[str, object]:
        """The scores as plain data, which is what ``evaluate --json`` prints."""
        return {
            "documents": len(self.judgements),
            "accuracy": self.accuracy,
            "micro_f1": self.micro_f1,
            "accuracy_by_language": self.accuracy_by_language,
            "labels": {name: score._asdict() for name, score in self.labels.items()},
            "confusion": self.confusion,
            "unscored_rules": self.unscored_rules,
            "misjudged": [one.as_dict() for one in self.misjudged],
        }


def evaluate(
    documents: Iterable[Document], tagger: Tagger | None = None, *, reclassify: bool = False
) -> dict[str, Scores]:
    """Tag documents without their `language` and `categories`, and score the tags against those.

    The result has "language", "category" or both. A rule whose name no document has as a category
    is left out and listed in `Scores.unscored_rules`. Categories are only scored if the tagger has
    rules or a model. Their spellings match in any letter case. If some documents have several,
    ``categories=[]`` means that none is right. With `reclassify`, the tags are those after both
    stages, which see no answers.
    """
    tagger, answers = tagger or Tagger(), list[Document]()

    def unlabelled() -> Iterator[Document]:
        for document in documents:
            answers.append(document._replace(text=" ".join(document.text[:_EXCERPT].split())))
            yield document._replace(language=None, categories=())

    hidden = unlabelled()
    tagged = tag_collection(list(hidden), tagger)[0] if reclassify else tagger.tag_many(hidden)
    rules = tagger.rules.names if tagger.rules else []
    known = [*(tagger.model.categories if tagger.model else ()), *rules]
    expected = answers_of(answers, known)
    given = commonest_spellings(chain.from_iterable(filter(None, expected)))
    # The model's spelling of a category wins, then a rule's, then the answers' commonest.
    spellings = {category_key(name): name for name in [*given.values(), *reversed(known)]}
    answered = set(map(category_key, given))
    unscored = [name for name in rules if category_key(name) not in answered]

    def spelt(names: Iterable[str]) -> frozenset[str]:
        return frozenset(spellings[category_key(name)] for name in names)

    results = {"language": Scores(), "category": Scores(unscored_rules=unscored)}
    for answer, labels, tags in zip(answers, expected, tagged, strict=True):
        language = supplied_language(answer.language)
        about, shown = (answer.id, language or tags.language), (answer.text, answer.title or "")
        if language is not None:
            found = language if tags.language in language_codes(language) else tags.language
            pair = frozenset([language]), frozenset([found])
            results["language"].judgements.append(Judgement(*about, *pair, *shown))
        if labels is not None and (tagger.rules or tagger.model):
            counted = spelt([*tags.category_confidences, *set(tags.rules).difference(unscored)])
            results["category"].judgements.append(Judgement(*about, spelt(labels), counted, *shown))
    if not any(scores.judgements for scores in results.values()):
        cause = "documents need a language or, with rules or a model, a category"
        raise TrigramError(f"there is nothing to score: {cause}")
    return {kind: scores for kind, scores in results.items() if scores.judgements}


def joined(labels: frozenset[str]) -> str:
    return " + ".join(sorted(labels)) or NONE


def percent(share: float | None) -> str:
    return "" if share is None else f"{100 * share:.1f}%"


def _share(part: int, total: int) -> float | None:
    return part / total if total else None


def html_report(results: Mapping[str, Scores], about: Mapping[str, str] | None = None) -> str:
    """Render the result of `evaluate` as a self-contained HTML page.

    It shows each label's precision, recall and F1, the confusion matrix and the mistakes.
    `about` heads the page with what was scored, as in ``{"Source": "mail", "Model": "a.model"}``.
    """
    from jinja2 import Environment, StrictUndefined

    environment = Environment(
        autoescape=True, trim_blocks=True, keep_trailing_newline=True, undefined=StrictUndefined
    )
    environment.filters.update(joined=joined, percent=percent, thousands="{:,}".format)
    environment.filters["printable"] = _printable
    environment.globals.update(meanings=COLUMNS, most_in_matrix=_MOST_IN_MATRIX)
    template = environment.from_string(_TEMPLATE.read_text("utf-8"))
    return template.render(results=results, about=about or {})


def is_report(path: Path) -> bool:
    """Whether a file starts as the pages of `html_report` do."""
    head = _TEMPLATE.read_text("utf-8").partition("<style>")[0].encode()
    with path.open("rb") as file:
        return file.read(len(head)) == head


def _printable(text: str) -> str:
    return "".join(filter(str.isprintable, " ".join(text.split())))
