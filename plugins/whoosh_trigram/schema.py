"""The tokenizer, filters and field types.

Whoosh pickles an index's schema, so these classes keep their names and this module for good. Their
state is plain data with a version. They import the library only when they are used, so that
opening an index doesn't load Numba.

A tag belongs to a whole text, so the filters read all the tokens before they yield any. After
`TrigramTokenizer` they share its scan; after another tokenizer they scan the tokens' texts.
"""

import copy
import math
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from itertools import groupby
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

from whoosh import analysis, columns, fields, formats
from whoosh.analysis import Token

from trigram_index.base.archive import Format
from trigram_index.base.document import category_names
from trigram_index.base.errors import TrigramError
from trigram_index.base.language_codes import UNDETERMINED, language_code, language_codes
from whoosh_trigram.analysis.stock import Role, is_default_stemming, role_of, shapes_forms

if TYPE_CHECKING:
    from trigram_index import Classifier, Identifier, Rules, Tagger
    from trigram_index.text.scan import Scan
    from whoosh_trigram.analysis.chain import Chain

FORMAT = Format("index", 4)
LANGUAGE, CATEGORY, ORIGIN = "language", "category", "tag_origin"
# The confidence in the model's or reclassification's category, and in the model's own answer.
CONFIDENCE, FIRST_CONFIDENCE = CONFIDENCES = "category_confidence", "tag_first_confidence"
ENCODING = "tag_encoding"  # each text's vector, from a model with an encoder
SPELLINGS_PREFIX = "spellings_"

WordLists = Mapping[str, Iterable[str]]


class _Versioned:
    """Pickles its public attributes. The others are caches."""

    def __getstate__(self) -> dict[str, object]:
        public = {name: value for name, value in vars(self).items() if not name.startswith("_")}
        return {"version": FORMAT.version, **public}

    def __setstate__(self, state: dict[str, Any]) -> None:
        FORMAT.check_version(state["version"], type(self).__name__)
        vars(self).update((name, value) for name, value in state.items() if name != "version")


class _Part(_Versioned):
    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self.__getstate__() == other.__getstate__()

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


class TrigramTokenizer(_Part, analysis.Tokenizer):
    """The scan's words: lower case, with their accents.

    >>> [token.text for token in TrigramTokenizer()("L'été à TOKYO 東京")]
    ['l', 'été', 'à', 'tokyo', '東', '京']
    """

    role = Role.SCAN

    def __call__(
        self, value: str, *, start_pos: int = 0, start_char: int = 0, **options: object
    ) -> Iterator[Token]:
        from trigram_index.text.positions import phrase_positions, word_spans
        from trigram_index.text.scan import scan
        from trigram_index.text.words import words_of

        splits, keeps_original = options.pop("tokenize", True), options.pop("keeporiginal", False)
        token = Token(scan=(scanned := scan([value])), **options)
        if splits:
            words, spans = words_of(scanned), word_spans(scanned).tolist()
            texts = map(words.spelt.__getitem__, words.numbers.tolist())
            found = list(zip(texts, phrase_positions(scanned).tolist(), spans, strict=True))
        else:
            found = [(value.lower(), 0, [0, len(value)])]
        for text, place, (start, end) in found:
            token.text, token.boost, token.stopped, token.pos = text, 1.0, False, start_pos + place
            token.startchar, token.endchar = start_char + start, start_char + end
            if keeps_original:
                token.original = value[start:end]
            yield token


class LanguageFilter(_Part, analysis.Filter):
    """Gives each token the `language` of the whole text, unless it has one already.

    >>> next((TrigramTokenizer() | LanguageFilter())("Wo ist der Bahnhof?")).language
    'de'
    """

    role = Role.TAG

    def __init__(
        self,
        languages: Iterable[str] | None = None,
        min_confidence: float = 0.0,
        fallback: str = UNDETERMINED,
    ) -> None:
        is_plain = languages is None or isinstance(languages, str)
        self.languages = languages if is_plain else list(languages or ())
        self.min_confidence, self.fallback = min_confidence, fallback
        if self.options():
            self._identifier()  # A wrong code is refused here, and not at the first document.

    def options(self) -> dict[str, Any]:
        """Those that aren't the defaults."""
        defaults = {"languages": None, "min_confidence": 0, "fallback": UNDETERMINED}
        return {name: vars(self)[name] for name in defaults if vars(self)[name] != defaults[name]}

    def _identifier(self) -> "Identifier":
        from trigram_index.language.detector import default_identifier

        return default_identifier(**self.options())

    def __call__(self, stream: Iterable[Token]) -> Iterator[Token]:
        tokens = [token.copy() for token in stream]
        if tokens:
            if given := getattr(tokens[0], "language", None):
                language = language_code(given)
            else:
                language = self._identifier().detect_scanned(_scan_of(tokens))[0].language
            for token in tokens:
                token.language = language
        yield from tokens


class CategoryFilter(_Part, analysis.Filter):
    """Gives each token the `categories` of the whole text: the model's choice, and the rules'.

    >>> from trigram_index import Rules
    >>> chain = TrigramTokenizer() | CategoryFilter(rules=Rules({"travel": "visa*"}))
    >>> next(chain("Two visas, please")).categories
    ['travel']
    """

    role = Role.TAG

    def __init__(self, rules: "Rules | None" = None, model: "Classifier | None" = None) -> None:
        self.rules = None if rules is None else rules.packed
        self.model = None if model is None else model.packed

    @cached_property
    def _tagger(self) -> "Tagger":
        from trigram_index import Rules, Tagger
        from trigram_index.tagging.methods import model_from_bytes

        rules = None if self.rules is None else Rules.from_bytes(self.rules)
        return Tagger(rules, None if self.model is None else model_from_bytes(self.model))

    def __call__(self, stream: Iterable[Token]) -> Iterator[Token]:
        tokens = list(LanguageFilter()(stream))
        if tokens and not hasattr(tokens[0], "categories"):
            categories = self._tagger.tag_scanned(_scan_of(tokens), tokens[0].language).categories
            for token in tokens:
                token.categories = categories
        yield from tokens


class LanguageStopFilter(_Part, analysis.Filter):
    """Drops the stop words of each token's language. Both arguments go by language.

    >>> chain = TrigramTokenizer() | LanguageStopFilter(extend={"de": ["Bahnhof"]})
    >>> [token.text for token in chain("Der Zug hält am Bahnhof")]
    ['zug', 'hält']
    """

    role = Role.STOP

    def __init__(self, replace: WordLists | None = None, extend: WordLists | None = None) -> None:
        self.replace, self.extend = _spelt_lists(replace), _spelt_lists(extend)

    @cached_property
    def _lists(self) -> dict[str, frozenset[str]]:
        return {}

    def words(self, language: str) -> frozenset[str]:
        if language not in self._lists:
            from trigram_index.text.stop_words import shipped_stop_words

            own = self.replace.get(language)
            listed = shipped_stop_words(language) if own is None else own
            self._lists[language] = frozenset([*listed, *self.extend.get(language, ())])
        return self._lists[language]

    def __call__(self, stream: Iterable[Token]) -> Iterator[Token]:
        for token in LanguageFilter()(stream):
            token.stopped = token.stopped or _lower(token.text) in self.words(token.language)
            if not (token.stopped and token.removestops):
                yield token


class LanguageStemFilter(_Part, analysis.Filter):
    """Stems and folds each token in its language.

    >>> chain = TrigramTokenizer() | LanguageStemFilter()
    >>> [token.text for token in chain("Les écoles sont fermées")]
    ['le', 'ecol', 'sont', 'ferm']
    """

    role, is_morph = Role.STEM, True

    def __call__(self, stream: Iterable[Token]) -> Iterator[Token]:
        """Each token's `text` becomes its stem, and its `forms` all that a search compares."""
        from trigram_index.text.stemming import search_forms
        from trigram_index.text.words import fold

        for language, group in groupby(LanguageFilter()(stream), lambda token: token.language):
            tokens = list(group)
            content = [token for token in tokens if not token.stopped]
            spelt = [_lower(token.text) for token in content]
            folded = [word or own for word, own in zip(fold(spelt), spelt, strict=True)]
            for token in content:
                token.forms = []
            forms = search_forms(language, spelt, folded, tokens[0].mode == "query")
            for owner, form in zip(*forms, strict=True):
                content[owner].forms.append(form)
            for token in content:
                token.text = token.forms[0]
            yield from tokens


def TrigramAnalyzer(
    rules: "Rules | None" = None,
    model: "Classifier | None" = None,
    stop_words: WordLists | None = None,
    extra_stop_words: WordLists | None = None,
) -> analysis.Analyzer:
    """All five parts, in order."""
    tagging = TrigramTokenizer() | LanguageFilter() | CategoryFilter(rules, model)
    return tagging | LanguageStopFilter(stop_words, extra_stop_words) | LanguageStemFilter()


class _WordField(_Versioned, fields.FieldType):
    def index(self, value: object, **options: object) -> NoReturn:
        raise TrigramError(
            "a TaggedText field needs the plugin's writer: open the index with "
            "whoosh_trigram.create_in or whoosh_trigram.open_dir, then use ix.writer() or "
            "whoosh_trigram.BufferedWriter"
        )


class TaggedText(_WordField):
    """Text in any language, which also decides its document's language and categories.

    The field holds each word with its language and position, stop words too, and finds words by
    their stems. An `analyzer` runs as written: the parts before its first stop or stem filter give
    the words, and the rest their stems. `stop_words` replaces the shipped lists, by language, and
    `extra_stop_words` adds to them. The other arguments are as for Whoosh's `TEXT`.

    Whoosh's stemmers know one language, so documents in another also get that one's stems. A plain
    `StemmingAnalyzer()` means the default analyzer.
    """

    scorable = True
    ignores_case = False  # even if the analyzer keeps it

    def __init__(
        self,
        analyzer: analysis.Composable | None = None,
        stored: bool = False,
        field_boost: float = 1.0,
        stop_words: WordLists | None = None,
        extra_stop_words: WordLists | None = None,
        sortable: bool = False,
        vector: bool | formats.Format | None = None,
    ) -> None:
        if analyzer is not None and (stop_words or extra_stop_words):
            raise TrigramError("give stop words to the analyzer's LanguageStopFilter")
        if analyzer is None:
            analyzer = TrigramAnalyzer(None, None, stop_words, extra_stop_words)
        self.analyzer = analyzer
        self.format = formats.Positions(field_boost=float(field_boost))
        self.stored = stored
        self.set_sortable(sortable)
        if vector:
            self.vector = vector if isinstance(vector, formats.Format) else self.format

    def __setstate__(self, state: dict[str, Any]) -> None:
        # This can't wait for `migrations`: a commit by stock Whoosh would save today's version.
        super().__setstate__(state)
        if state["version"] == 1:  # It ran the stop and stem filters last, wherever they stood.
            self.parts.sort(key=shapes_forms)
        if state["version"] < 3:
            self.ignores_case = True

    def change_stop_words(self, **lists: WordLists | None) -> bool:
        """Set `stop_words` or `extra_stop_words`. If they differ, add every document again."""
        old = self.parts[place := list(map(type, self.parts)).index(LanguageStopFilter)]
        own = lists.get("stop_words", old.replace), lists.get("extra_stop_words", old.extend)
        self.parts[place] = LanguageStopFilter(*own)
        self.__dict__.pop("_chain", None)
        return bool(self.parts[place].__getstate__() != old.__getstate__())

    @cached_property
    def _chain(self) -> "Chain":
        from whoosh_trigram.analysis.chain import Chain

        return Chain(self.parts, self.ignores_case)

    @property
    def analyzer(self) -> "Chain":
        """Called as Whoosh calls an analyzer, it gives the words that the field holds."""
        return self._chain

    @analyzer.setter
    def analyzer(self, analyzer: analysis.Composable) -> None:
        parts = list(analysis.analyzers.CompositeAnalyzer(analyzer).items)
        self.parts = TrigramAnalyzer().items if is_default_stemming(parts) else parts
        self.__dict__.pop("_chain", None)
        if any(role_of(part) is Role.OTHER for part in self.parts):
            self._chain.check()

    def to_bytes(self, value: str | bytes) -> bytes:
        """A word as the field holds it, so that ``Term("body", "Café")`` finds it."""
        from whoosh_trigram.analysis.chain import fold_word

        return value if isinstance(value, bytes) else fold_word(value).encode()

    def to_column_value(self, value: str) -> bytes:
        return bytes(super().to_bytes(value))


class Spellings(_WordField):
    """A `TaggedText`'s companion, which carries its spellings through a merge by stock Whoosh."""

    def __init__(self) -> None:
        self.format, self.analyzer = formats.Positions(), analysis.IDAnalyzer()


class Stems(_WordField):
    """The companion that format 1 pickled. See `migrations.segments`."""

    def __init__(self) -> None:
        self.format, self.analyzer = formats.Existence(), analysis.IDAnalyzer()


class Labels(_Versioned, fields.FieldType):
    """A list of names or, if `single`, one. They are kept exactly as they are, in a column."""

    stored, single = True, False

    def __init__(self, single: bool = False) -> None:
        self.format, self.analyzer, self.single = formats.Existence(), analysis.IDAnalyzer(), single

    def index(self, value: object, **options: object) -> Iterator[tuple[bytes, int, float, bytes]]:
        return ((name.encode(), 1, 1.0, b"") for name in category_names(value))


class Origins(Labels):
    """Where each of a document's tags came from."""


class Numbers(_Versioned, fields.FieldType):
    """A number, rounded to some `decimals`. It is stored and sortable, and has no terms.

    A document that has none lacks the stored value, reads as NaN in the column, and sorts as if
    it had the greatest.
    """

    stored, indexed = True, False

    def __init__(self, decimals: int = 0) -> None:
        self.decimals, self.column_type = decimals, columns.NumericColumn("d", math.inf)

    def to_column_value(self, value: float) -> float:
        return math.inf if math.isnan(value) else value

    def from_column_value(self, value: float) -> float:
        return math.nan if math.isinf(value) else value


class TaggedSchema(fields.Schema):
    """The schema of a tagged index. It carries the index's `settings`, so they commit with it.

    Each `TaggedText` has a companion here, which the program's own schema doesn't show.
    """

    settings: dict[str, Any]

    @classmethod
    def of(cls, schema: fields.Schema, settings: dict[str, Any]) -> "TaggedSchema":
        tagged = cls()
        tagged.__dict__.update(vars(schema), settings=settings)
        return tagged

    def copy(self) -> "TaggedSchema":
        return copy.deepcopy(self)

    def add(self, name: str, fieldtype: fields.FieldType, glob: bool = False) -> None:
        super().add(name, fieldtype, glob)
        self.add_companions()

    def add_companions(self) -> None:
        for name in tagged_fields(self):
            if not isinstance(self._fields.get(companion := SPELLINGS_PREFIX + name), Spellings):
                super().add(companion, Spellings())
            self._subfields[name] = [name, companion]  # So `remove` takes both.


class TagFields(NamedTuple):
    """The names of an index's fields of tags."""

    language: str = LANGUAGE
    category: str = CATEGORY

    def by_tag(self) -> dict[str, str]:
        """Each field's name, by the name that it has by default."""
        return {LANGUAGE: self.language, CATEGORY: self.category, ORIGIN: ORIGIN}


def tag_fields(schema: fields.Schema) -> TagFields:
    return TagFields(*getattr(schema, "settings", {}).get("tag_fields", ()))


def tagged_fields(schema: fields.Schema) -> list[str]:
    return [name for name, field in schema.items() if isinstance(field, TaggedText)]


def content_fields(schema: fields.Schema) -> list[str]:
    """Those in which copies agree: the tagged ones, and a stored title."""
    title = ["title"] if "title" in schema and schema["title"].stored else []
    return sorted({*tagged_fields(schema), *title})


def pattern_of(schema: fields.Schema, name: str) -> str | None:
    """The glob that a field goes by, if the schema doesn't have it by name."""
    globs = () if name in schema._fields else schema._dyn_fields.items()
    return next((pattern for pattern, (expression, _) in globs if expression.match(name)), None)


def add_confidences(schema: fields.Schema) -> None:
    """Unless the schema has them, or fields of its own by their names."""
    if not any(name in schema.names() for name in CONFIDENCES):
        for name in CONFIDENCES:
            schema.add(name, Numbers(decimals=2))


def add_encodings(schema: fields.Schema) -> None:
    """A plain column, which hits don't show and every kind of merge carries."""
    if ENCODING not in schema.names():
        schema.add(ENCODING, fields.COLUMN(columns.VarBytesColumn()))
    elif not isinstance(schema[ENCODING], fields.COLUMN):
        raise TrigramError(f"the index needs the name {ENCODING!r} for itself: rename your field")


def keeps_confidence(schema: fields.Schema) -> bool:
    return all(name in schema and isinstance(schema[name], Numbers) for name in CONFIDENCES)


def _lower(text: str) -> str:
    return text.replace("İ", "i").lower()


def _scan_of(tokens: list[Token]) -> "Scan":
    from trigram_index.text.scan import scan

    return getattr(tokens[0], "scan", None) or scan([" ".join(token.text for token in tokens)])


def _spelt_lists(lists: WordLists | None) -> dict[str, list[str]]:
    if not lists:
        return {}
    from trigram_index.text.words import spelt_words

    texts = [words if isinstance(words, str) else " ".join(words) for words in lists.values()]
    spelt = zip(lists, spelt_words(texts), strict=True)
    return {code: sorted(set(words)) for given, words in spelt for code in language_codes(given)}
