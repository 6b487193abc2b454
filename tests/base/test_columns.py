"""A data frame's column is a list of texts, and a missing value an empty one."""

import pandas as pd
import pytest

import trigram_index as ti

TEXTS = ["I need a tourist visa for the holiday", "", "Das Orchester gibt heute ein Konzert"]


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_a_column_with_a_missing_value(model, dtype):
    column = pd.Series([TEXTS[0], None, TEXTS[2]], index=[7, 3, 3], dtype=dtype)
    for call in ti.detect_many, model.classify_many, ti.Tagger(model=model).tag_many:
        assert call(column) == call(TEXTS)
