"""Every kind of category model and language identifier, by name."""

from collections.abc import Iterable
from pathlib import Path

from trigram_index.archive import StrPath
from trigram_index.categories.classifier import Classifier
from trigram_index.categories.model import CategoryModel
from trigram_index.language.codes import UNDETERMINED
from trigram_index.language.detector import TableIdentifier, default_identifier
from trigram_index.language.identifier import Identifier
from trigram_index.language.table import LanguageTable


def model_from_bytes(data: bytes, name: StrPath = "category model") -> Classifier:
    return CategoryModel.from_bytes(data, name)


def load_model(path: StrPath) -> Classifier:
    """Open a category model of any kind."""
    return model_from_bytes(Path(path).read_bytes(), path)


def make_identifier(
    identifier: str = "table",
    languages: Iterable[str] | None = None,
    min_confidence: float = 0.0,
    fallback: str = UNDETERMINED,
    table: LanguageTable | None = None,
    profile_size: int | None = None,
) -> Identifier:
    if table is None:
        return default_identifier(languages, min_confidence, fallback)
    return TableIdentifier(languages, min_confidence, fallback, table)
