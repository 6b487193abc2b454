"""Every kind of category model, language identifier and second stage, by name."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from importlib.util import find_spec
from pathlib import Path
from statistics import median
from typing import cast

import numpy as np

from trigram_index.base.archive import kind_of
from trigram_index.base.document import category_names
from trigram_index.base.errors import TrigramError
from trigram_index.base.language_codes import UNDETERMINED
from trigram_index.base.types import Integers, StrPath
from trigram_index.classifiers.batch import Documents, Languages
from trigram_index.classifiers.classifier import Classifier
from trigram_index.classifiers.descriptions import load_descriptions
from trigram_index.classifiers.model import CategoryModel
from trigram_index.embeddings.encoder import DEFAULT_MODEL, EncoderSource
from trigram_index.language.detector import TableIdentifier, default_identifier
from trigram_index.language.identifier import Identifier
from trigram_index.language.table import LanguageTable
from trigram_index.language.training import train_language_table
from trigram_index.papers import wright
from trigram_index.papers.bayes import NaiveBayes
from trigram_index.papers.unanimous import UnanimousRule
from trigram_index.papers.wright import IngleIdentifier, ScoredSearches, SearchIdentifier
from trigram_index.reclassification.evidence import Group
from trigram_index.reclassification.report import Report
from trigram_index.reclassification.second_stage import Job, SecondStage, SelfTraining
from trigram_index.text.scan import as_texts
from trigram_index.text.words import words_in
from trigram_index.translation.translators import Translator

_Table = LanguageTable | ScoredSearches
_LONG_DESCRIPTION = 20  # words. With so many, the dictionary does without vectors.
MOST_NEIGHBORS = 100


def train_model(
    texts: Iterable[str] = (),
    categories: Iterable[str | Sequence[str]] = (),
    method: str = "default",
    *,
    languages: Languages = None,
    translators: Sequence[Translator] = (),
    translate: str | None = None,
    profile_size: int | None = None,
    vectors: bool | StrPath | None = None,
    descriptions: Mapping[str, str] | StrPath | None = None,
    encoder: bool = False,
    topics: int | None = None,
) -> Classifier:
    """Train a category model on labelled texts, or on so many `topics` that it finds in any texts.

    `method` is "default" for a `CategoryModel`, "bayes" for `NaiveBayes`, which alone takes
    `translate`, or "profiles" for a `ProfileModel`, which alone takes `profile_size`.

    `descriptions`, a mapping or a TOML file, gives categories a few words each, and then the texts
    are optional. `vectors` adds pretrained word vectors: True for the default model, or a name on
    the Hugging Face hub, or a folder. Short descriptions get them unasked, if their extra is there.

    `encoder` also runs the whole pretrained model on the start of each text, which is slower, and
    much better on short texts. It implies `vectors`.
    """
    if (translate and method != "bayes") or (profile_size and method != "profiles"):
        cause = "translate is only for the method bayes, and a profile size for profiles"
        raise TrigramError(cause)
    if (vectors or encoder or topics or descriptions is not None) and method != "default":
        raise TrigramError("topics, descriptions, vectors and the encoder need the default method")
    if method == "bayes":
        when = translate or "training"
        return NaiveBayes.train(
            texts, categories, languages=languages, translators=translators, translate=when
        )
    if method == "profiles":
        if translators:
            raise TrigramError("profiles are trigrams, which can't be translated")
        size = profile_size or wright.PROFILE_SIZE
        return wright.ProfileModel.train(texts, categories, languages=languages, size=size)
    if method != "default":
        raise TrigramError(f"the method is default, bayes or profiles, not {method!r}")
    if descriptions is not None and not isinstance(descriptions, Mapping):
        descriptions = load_descriptions(descriptions)
    if vectors is None and descriptions and find_spec("safetensors"):
        vectors = median(len(str(one).split()) for one in descriptions.values()) < _LONG_DESCRIPTION
    source = DEFAULT_MODEL if vectors is None or isinstance(vectors, bool) else vectors
    return CategoryModel.train(
        texts,
        categories,
        languages=languages,
        translators=translators,
        descriptions=descriptions,
        vectors=source if vectors or encoder else None,
        encoder=source if encoder else None,
        topics=topics,
    )


def train_table(
    texts: Mapping[str, Iterable[str]],
    method: str = "table",
    *,
    base: LanguageTable | None = None,
    profile_size: int | None = None,
) -> LanguageTable | ScoredSearches:
    """Train what `make_identifier` takes as its `table`, from each language's texts.

    `method` is "table" for a `LanguageTable`, which may add to `base`. "profiles" and
    "stop-words" give Wright's searches, of the commonest trigrams or of the words given.
    """
    if method == "table":
        return train_language_table(texts, base)
    if method not in ("profiles", "stop-words") or base is not None or not texts:
        raise TrigramError("profiles and stop-words need texts, and can't be added to a table")
    if method == "profiles":
        return ScoredSearches.from_texts(texts, profile_size or wright.LANGUAGE_PROFILE_SIZE)
    return ScoredSearches.from_words({code: words_in(own).spelt for code, own in texts.items()})


def model_from_bytes(
    data: bytes, name: StrPath = "category model", encoder: EncoderSource | None = None
) -> Classifier:
    """A model that needs an encoder takes `encoder`, if it is given, and fetches none."""
    model = Classifier.unpacked(data, name, CategoryModel)
    if encoder is not None:
        model.use_encoder(encoder)
    return model


def load_model(path: StrPath) -> Classifier:
    """Open a category model of any kind."""
    return model_from_bytes(Path(path).read_bytes(), path)


def table_from_bytes(data: bytes, name: StrPath = "language table") -> _Table:
    is_searches = kind_of(data) == ScoredSearches.FORMAT.kind
    return (ScoredSearches if is_searches else LanguageTable).from_bytes(data, name)


def load_table(path: StrPath) -> LanguageTable | ScoredSearches:
    """Open what ``train-languages`` wrote, by any method."""
    return table_from_bytes(Path(path).read_bytes(), path)


def make_identifier(
    identifier: str = "table",
    languages: Iterable[str] | None = None,
    min_confidence: float = 0.0,
    fallback: str = UNDETERMINED,
    table: LanguageTable | ScoredSearches | None = None,
    profile_size: int | None = None,
) -> Identifier:
    """A language identifier by name: table, ingle, stop-words or profiles.

    A `table` from `train_table` takes the name's place. See `Identifier` for the other options.
    """
    options = languages, min_confidence, fallback
    if isinstance(table, LanguageTable):
        return TableIdentifier(*options, table)
    if table is not None:
        return SearchIdentifier(table, *options)
    match identifier:
        case "table":
            return default_identifier(*options)
        case "ingle":
            return IngleIdentifier(*options)
        case "stop-words":
            return SearchIdentifier(wright.stop_word_searches(), *options)
        case "profiles":
            size = wright.LANGUAGE_PROFILE_SIZE if profile_size is None else profile_size
            return SearchIdentifier(wright.language_profiles(size), *options)
    names = "table, ingle, stop-words or profiles"
    raise TrigramError(f"the identifier is {names}, not {identifier!r}")


def identifier_options(identifier: Identifier) -> dict[str, object] | None:
    """The arguments from which `make_identifier` makes an equal one, or None for a user's class."""
    names = "languages", "min_confidence", "fallback"
    options = {name: getattr(identifier, name, None) for name in names}
    if type(identifier) is IngleIdentifier:
        return {**options, "identifier": "ingle"}
    if type(identifier) is SearchIdentifier:
        return {**options, "table": identifier.searches}
    if type(identifier) is TableIdentifier:
        # It pickles as its constructor's arguments, which say whether languages were chosen.
        arguments = cast("tuple[object, ...]", identifier.__reduce__()[1])
        return dict(zip((*options, "table"), arguments, strict=True))
    return None


def make_second_stage(method: str, k: int | None, max_iterations: int) -> SecondStage:
    if k is not None and not 1 <= k <= MOST_NEIGHBORS:
        raise TrigramError(f"k must be from 1 to {MOST_NEIGHBORS}, not {k}")
    if max_iterations < 1:
        raise TrigramError(f"max_iterations must be at least 1, not {max_iterations}")
    if method == "learn":
        return SelfTraining(k or SelfTraining.k)
    if method == "unanimous":
        return UnanimousRule(k or UnanimousRule.k, max_iterations)
    raise TrigramError(f"the method is learn or unanimous, not {method!r}")


def reclassify(
    texts: Iterable[str],
    model: Classifier,
    *,
    method: str = "learn",
    k: int | None = None,
    max_iterations: int = 10,
    languages: Iterable[str] | None = None,
    text_languages: Languages = None,
    supplied: Sequence[str | Sequence[str] | None] | None = None,
    min_category_confidence: float | None = None,
    executor: Executor | None = None,
) -> tuple[list[str | None], Report]:
    """Both stages on a list of texts: each one's category, and what the second stage did.

    `languages` chooses the languages to correct. `text_languages` and `supplied` give what is
    known about each text; a supplied category is kept, and counts as a correction. A text whose
    confidence ends below `min_category_confidence` gets no category.
    """
    stage, strings = make_second_stage(method, k, max_iterations), as_texts(texts)
    known = [None] * len(strings) if supplied is None else supplied
    if len(known) != len(strings):
        raise TrigramError(f"there are {len(strings)} texts but {len(known)} supplied categories")
    given = list(map(category_names, known))
    batches = list(model.batches(strings, text_languages, min_category_confidence, keep_words=True))
    first = [[*labels] for batch in batches for labels in batch.classify()]
    groups = groups_of([batch.documents for batch in batches], first, given)
    job = Job(model, stage, min_category_confidence, executor)
    report = job.run(groups, Report(method), languages)
    labels = (own or guessed for own, guessed in zip(given, first, strict=True))
    categories = [next(iter(names), None) for names in labels]
    for decision in report.decisions.values():
        categories[decision.document] = decision.category
    return categories, report


def groups_of(
    parts: Sequence[Documents], first: Sequence[Sequence[str]], given: Sequence[Sequence[str]]
) -> list[Group]:
    """By language, from each document's first labels and its supplied ones."""

    def read(numbers: Integers, language: str) -> Iterator[Documents]:
        for part in parts:
            if len(own := numbers[(numbers >= 0) & (numbers < len(part.languages))]):
                yield part.take(own)
            numbers = numbers - len(part.languages)

    whole = Group("", np.arange(len(first)), first, given, np.array(list(map(bool, given))), read)
    return whole.by_language([code for part in parts for code in part.languages])
