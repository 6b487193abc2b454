"""The variants of a word field's terms. A word's is its language, such as ``de``.

Any other term's is a language, a slash and a kind. Phrases, wildcards and stock Whoosh see only the
words.
"""

# Format 1 kept neither the spelling nor the language of a word, and had its stems as terms. Where
# the text was not stored, that is all there is.
UNSPELT = ""
OLD_STEM = "stem"
# Marks a line break between unspaced letters. Phrases run through it, but a category model pairs no
# letters across it, and reclassification has only the postings to tell that from.
WRAP = "wrap"
# It stands between a key and its variant, in the terms that a field's companion shows to Whoosh.
VARIANT_MARK = b"\0"


def variant(language: str, kind: str) -> str:
    return f"{language}/{kind}"


def is_word(name: str) -> bool:
    return "/" not in name


def language_of(name: str) -> str:
    return name.partition("/")[0]


def kind_of(name: str) -> str:
    """Empty for a word."""
    return name.partition("/")[2]
