"""Text to tags: one scan, read by the language identifier, the rules and the category model."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from itertools import chain

import numpy as np

from trigram_index.base.document import Document, Margins, Tags, texts_of_column, without_margins
from trigram_index.base.language_codes import supplied_language
from trigram_index.base.parallel import batched, executor_for, ordered_map
from trigram_index.base.types import Progress
from trigram_index.classifiers.batch import DocumentBatch
from trigram_index.classifiers.classifier import BATCH_CHARACTERS, Classifier
from trigram_index.classifiers.predictions import Labels, check_category_confidence
from trigram_index.language.detector import default_identifier
from trigram_index.language.identifier import Detection, Identifier
from trigram_index.readers import sources as reading
from trigram_index.readers.label_cells import keys_of, labels_knowing
from trigram_index.readers.options import ReadOptions
from trigram_index.readers.sources import OnError, Sources
from trigram_index.rules.rules import Rules, Test
from trigram_index.text.scan import Scan, lengths, scan, scan_batches

# Tagging is this much quicker than indexing, so workers need more text to be worth it.
_TAGGED_PER_INDEXED = 8


@dataclass(frozen=True)
class Tagger:
    """Gives documents a language and categories, from one scan of each.

    The `identifier` gives the language. The categories are the `model`'s choice, unless the
    document comes with some, and every one of the `rules` that holds. For
    `min_category_confidence`, see `Classifier.classify`.

    >>> tags = Tagger(Rules({"lost": "perdu"})).tag("J'ai perdu mon passeport hier soir.")
    >>> tags.language, tags.categories
    ('fr', ['lost'])
    """

    rules: Rules | None = None
    model: Classifier | None = None
    identifier: Identifier = field(default_factory=default_identifier)
    min_category_confidence: float | None = None

    def __post_init__(self) -> None:
        check_category_confidence(self.min_category_confidence)
        for name, kind in ("rules", Rules), ("model", Classifier), ("identifier", Identifier):
            if not isinstance(given := getattr(self, name), kind) and (given or kind is Identifier):
                raise TypeError(f"{name} must be {kind.__name__}, not {type(given).__name__}")

    def tag(self, document: str | Document) -> Tags:
        """The tags of one text or document."""
        return self.tag_many([document])[0]

    def tag_many(self, documents: Iterable[str | Document]) -> list[Tags]:
        """The tags of each text or document, in order."""
        return [tags for _, tags in self.tag_stream(texts_of_column(documents))]

    def tag_stream(
        self, documents: Iterable[str | Document], executor: Executor | None = None
    ) -> Iterator[tuple[Document, Tags]]:
        """Each document with its tags, in order, holding only a few batches at a time."""
        if isinstance(documents, str | Document):
            raise TypeError("expected several documents, not one")
        whole = (one if isinstance(one, Document) else Document("", one) for one in documents)
        for batch, tags in ordered_map(self.tag_batch, document_batches(whole), executor):
            yield from zip(batch, tags, strict=True)

    def tag_sources(
        self,
        sources: Sources,
        options: ReadOptions | None = None,
        *,
        on_error: OnError | None = None,
        jobs: int | None = 1,
        executor: Executor | None = None,
        progress: Progress | None = None,
    ) -> Iterator[tuple[Document, Tags]]:
        """`tag_stream` on `read_documents`. `jobs=None` uses every core on a large input."""
        report = on_error or reading.raise_error
        files = reading.list_sources(sources, options, report)
        size = reading.text_bytes(files) // _TAGGED_PER_INDEXED
        with executor_for(jobs, executor, size) as workers:
            read = reading.documents_in(files, report, workers, progress)
            yield from self.tag_stream((document for _, document in read), workers)

    def detect(self, document: Document) -> Detection:
        """The language that `tag` gives the document if it comes with none."""
        tags = Tagger(identifier=self.identifier).tag(document._replace(language=None))
        return Detection(tags.language, tags.confidence)

    def language_text(self, document: Document) -> str:
        """The part of a document that decides its language."""
        main = self._main_text(document.text, document.margins)
        return main[0] if main else "\n".join(filter(None, (document.text, document.title)))

    def explain(self, document: Document, tags: Tags) -> dict[str, list[Test]]:
        """The tests of each rule that held. Offsets go through the text, then into the title."""
        if self.rules is None:
            return {}
        scanned = scan([document.text, document.title]).grouped(np.array([0, 2]))
        facts = self.rules.facts([document])
        return {name: self.rules.trace(scanned, tags.language, name, facts) for name in tags.rules}

    def weighty_words(self, document: Document, tags: Tags) -> list[tuple[str, float]]:
        """The words that weighed most for the model's category, and by how much."""
        if self.model is None or tags.model is None:
            return []
        return self.model.weighty_words(document.titled_text, tags.language, tags.model)

    def tag_scanned(self, scanned: Scan, language: str) -> Tags:
        """The categories of a scan's one text, whose language is known."""
        batch = DocumentBatch(self.model, min_category_confidence=self.min_category_confidence)
        batch.add(scanned, np.arange(2), [language])
        matches = self.rules.match_scanned(scanned, [language])[0] if self.rules else []
        return _tags(Detection(language, 1.0), (), batch.classify()[0], matches)

    def read(
        self,
        texts: Sequence[Sequence[str]],
        languages: Sequence[str | None],
        supplied: Sequence[Sequence[str]],
        margins: Sequence[Margins],
        batch: DocumentBatch,
        documents: Sequence[Document] = (),
    ) -> list[Tags]:
        """Tag documents that each have the same number of texts, and keep their words in `batch`.

        `margins` are in a document's first text. Rules on fields, such as ``from:``, read
        `documents`, whose texts may be empty.
        """
        batch.min_category_confidence = self.min_category_confidence
        width, detected, matches = len(texts[0]), list[Detection](), list[list[str]]()
        for scanned in scan_batches(chain.from_iterable(texts), width):
            bounds = np.arange(0, scanned.size + 1, width)
            whole = scanned.grouped(bounds)
            detections = self.identifier.detect_scanned(whole)
            for offset, row in enumerate(range(len(detected), len(detected) + whole.size)):
                if given := languages[row]:
                    detections[offset] = Detection(given, 1.0)
                elif margins[row] and (main := self._main_text(texts[row][0], margins[row])):
                    detections[offset] = main[1]
            codes = [detection.language for detection in detections]
            if self.rules:
                described = documents[len(detected) : len(detected) + whole.size]
                matches += self.rules.match_scanned(whole, codes, described)
            else:
                matches += [[] for _ in codes]
            batch.add(scanned, bounds, codes)
            detected += detections
        known = keys_of(self.model.categories if self.model else ())
        given_labels = (labels_knowing(one, known) if one else one for one in supplied)
        return list(map(_tags, detected, given_labels, batch.classify(), matches))

    def _main_text(self, text: str, margins: Margins) -> tuple[str, Detection] | None:
        """A page without its menus and footers, and its language, if that is enough to tell."""
        if not margins:
            return None
        detection = self.identifier.detect(main := without_margins(text, margins))
        return (main, detection) if detection.confidence else None

    def tag_batch(self, documents: list[Document], into: DocumentBatch | None = None) -> list[Tags]:
        """`read`, on whole documents."""
        texts = [(one.text, one.title) for one in documents]
        languages = [supplied_language(one.language) for one in documents]
        supplied = [one.categories or () for one in documents]
        margins, batch = [one.margins for one in documents], into or DocumentBatch(self.model)
        return self.read(texts, languages, supplied, margins, batch, documents)


def document_batches(documents: Iterable[Document]) -> Iterator[list[Document]]:
    return batched(documents, lambda one: lengths([one.text])[0], BATCH_CHARACTERS)


def _tags(detection: Detection, supplied: Sequence[str], labels: Labels, rules: list[str]) -> Tags:
    if supplied or not labels:
        return Tags(*detection, supplied, None, rules)
    (best, confidence), *others = labels.items()
    return Tags(*detection, supplied, best, rules, None, confidence, None, dict(others))
