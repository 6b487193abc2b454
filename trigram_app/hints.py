"""Advice that more than one command gives."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from trigram_index.classifiers.classifier import Classifier

_SHORT_CHARACTERS = 300  # a few sentences


def encoder_hint(model: "Classifier | None", mean_characters: float) -> str | None:
    """What an encoder would bring, if the texts are short and the model has none."""
    if model is None or model.text_encoder or not 0 < mean_characters < _SHORT_CHARACTERS:
        return None
    return (
        "These texts are short. A model from `train --encoder` reads whole sentences, and gets "
        "more short texts right, above all in other languages. It is slower, and needs the "
        "vectors extra."
    )
