"""A BERT model's safetensors file to CTranslate2's format, in int8, with no PyTorch."""

import json
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from trigram_index.base.errors import TrigramError, missing_extra
from trigram_index.base.types import Float32s

_LAYER_NORMS = {"self_attention": "attention.output.LayerNorm", "ffn": "output.LayerNorm"}


def converted(weights: Mapping[str, Float32s], config: Mapping[str, Any]) -> dict[str, bytes]:
    """The files that `ctranslate2.Encoder` loads. It is given ids, so it gets no vocabulary."""
    with missing_extra("vectors"):
        from ctranslate2 import specs

    if config.get("model_type") != "bert" or config.get("hidden_act") != "gelu":
        raise TrigramError(f"the encoder must be a BERT model, not {config.get('model_type')!r}")
    encoder = specs.TransformerEncoderSpec(
        config["num_hidden_layers"],
        config["num_attention_heads"],
        pre_norm=False,
        activation=specs.Activation.GELU,
        layernorm_embedding=True,
    )

    def set_norm(norm: Any, name: str) -> None:
        norm.gamma, norm.beta = weights[f"{name}.weight"], weights[f"{name}.bias"]

    def set_linear(linear: Any, *names: str) -> None:
        linear.weight = np.concatenate([weights[f"{name}.weight"] for name in names])
        linear.bias = np.concatenate([weights[f"{name}.bias"] for name in names])

    encoder.scale_embeddings = False
    encoder.embeddings[0].weight = weights["embeddings.word_embeddings.weight"]
    # Every piece has the first token type, so that vector can be added to the positions'.
    encoder.position_encodings.encodings = (
        weights["embeddings.position_embeddings.weight"]
        + weights["embeddings.token_type_embeddings.weight"][0]
    )
    set_norm(encoder.layernorm_embedding, "embeddings.LayerNorm")
    for number, layer in enumerate(encoder.layer):
        name = f"encoder.layer.{number}"
        inputs = (f"{name}.attention.self.{part}" for part in ("query", "key", "value"))
        set_linear(layer.self_attention.linear[0], *inputs)
        set_linear(layer.self_attention.linear[1], f"{name}.attention.output.dense")
        set_linear(layer.ffn.linear_0, f"{name}.intermediate.dense")
        set_linear(layer.ffn.linear_1, f"{name}.output.dense")
        for part, norm in _LAYER_NORMS.items():
            set_norm(getattr(layer, part).layer_norm, f"{name}.{norm}")
    model = specs.TransformerEncoderModelSpec(encoder)
    model.config.layer_norm_epsilon = config["layer_norm_eps"]
    model.register_vocabulary(list(map(str, range(len(encoder.embeddings[0].weight)))))
    model.validate()
    model.optimize(quantization="int8")
    with tempfile.TemporaryDirectory() as folder:
        model.save(folder)
        files = {name: Path(folder, name).read_bytes() for name in ("model.bin", "config.json")}
    return {**files, "vocabulary.json": json.dumps(["<unk>", "<s>", "</s>"]).encode()}
