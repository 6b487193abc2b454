"""A collection in which every seventh text has the wrong one of the words that the model knows."""

import random

import trigram_index as ti

NAMES = ["music", "travel"]
SHARED = {"music": ["orchestra", "symphony"], "travel": ["passport", "tourist"]}
NATIVE = {
    name: [own, *(f"{name[0]}{a}{b}ngu" for a in "aeiou" for b in "bdfglnprvw")]
    for name, own in (("music", "ngoma"), ("travel", "safari"))
}
MISLED = range(0, 60, 7)


MODEL = ti.CategoryModel.train([" ".join(SHARED[name]) for name in NAMES], NAMES, languages="en")
_draw = random.Random(0)
TEXTS = [
    " ".join(
        [
            *_draw.sample(NATIVE[NAMES[n % 2]], 30),
            _draw.choice(SHARED[NAMES[(n + (n in MISLED)) % 2]]),
        ]
    )
    for n in range(60)
]
RECORDS = [{"text": text, "language": "sw"} for text in TEXTS]
