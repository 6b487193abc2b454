"""The roles of an analyzer's parts, and what Whoosh's own mean in an index of many languages."""

from collections.abc import Sequence
from enum import Enum, auto

from whoosh import analysis, lang
from whoosh.lang.porter import stem as porter_stem


class Role(Enum):
    SCAN = auto()
    TAG = auto()
    STOP = auto()
    STEM = auto()
    OTHER = auto()  # Whoosh's parts and the user's, which only work token by token.


def role_of(part: analysis.Composable) -> Role:
    """A subclass of one of the plugin's parts may do anything, so it doesn't inherit the role."""
    role = vars(type(part)).get("role")
    return role if isinstance(role, Role) else Role.OTHER


def shapes_forms(part: analysis.Composable) -> bool:
    """Whether it is a stop or stem filter, of the plugin's or of Whoosh's."""
    stops = isinstance(part, analysis.StopFilter) or getattr(part, "role", None) is Role.STOP
    return stops or bool(part.is_morph)


def is_default_stemming(parts: Sequence[analysis.Composable]) -> bool:
    """Whether they are `StemmingAnalyzer()`, which asks for stems and chooses nothing else."""
    return _settings(parts) == _settings(analysis.StemmingAnalyzer().items)


def _settings(parts: Sequence[analysis.Composable]) -> list[tuple[type, dict[str, object]]]:
    no_cache = {"cachesize": None, "_stem": None}
    return [(type(part), vars(part) | no_cache) for part in parts]


def is_whoosh_content(word: str) -> bool:
    """Whether Whoosh's default analyzer keeps a word. A lone letter of another script stays."""
    return word not in analysis.STOP_WORDS and not (len(word) == 1 and word.isascii())


def one_language_stemmer(parts: Sequence[analysis.Composable]) -> tuple[str, frozenset[str]] | None:
    """If the only stemmer is one that Whoosh ships: its language, and the words it leaves alone."""
    from trigram_index.text.stemming import ALGORITHMS

    stemmers = [p for p in parts if isinstance(p, analysis.StemFilter) or role_of(p) is Role.STEM]
    if list(map(type, stemmers)) not in ([analysis.StemFilter], [analysis.PyStemmerFilter]):
        return None
    [part] = stemmers
    if not part.lang:
        return ("en", part.ignore) if part.stemfn is porter_stem else None
    codes = {name: code for code, name in ALGORITHMS.items()} | {"porter": "en"}
    return lang.two_letter_code(part.lang) or codes.get(part.lang, part.lang), part.ignore
