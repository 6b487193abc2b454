"""A small run of each feature, which between them call every kernel, so that it gets compiled.

Numba compiles a kernel once for each set of argument types, and an array that is read from a file
differs from one that was just made. So models and rules are used both before and after saving.
"""

from pathlib import Path

import numpy as np
from scipy import sparse

import trigram_index as ti
import whoosh_trigram as wt
from trigram_index.embeddings.tokenizer import Tokenizer
from trigram_index.embeddings.word_vectors import WordVectors
from trigram_index.features.meanings import content_block
from trigram_index.reclassification.self_training import heaviest_words
from trigram_index.text.words import words_in

_TEXTS = {
    "visa": [
        "I have lost my passport and the visa that was in it. Please send me a new one by e-mail.",
        "The embassy needs two photographs and a valid passport before it gives you a work permit.",
        "Ich habe meinen Reisepass verloren und brauche dringend ein neues Visum.",
        "J'ai perdu mon passeport et je voudrais demander un nouveau visa pour mes études.",
        "我的护照丢失了，我想申请新的旅游签证。",
    ],
    "culture": [
        "The orchestra gives a concert of new music in the theatre, and the tickets are free.",
        "The museum opens an exhibition of paintings on 3.5.2020, with music by the C++ choir.",
        "Das Orchester gibt ein Sommerkonzert im Theater. The tickets are sold at the door today.",
        "Оркестр даёт концерт в театре, и билеты можно купить у входа.",
        "乐团今晚在剧院举行音乐会。",
    ],
}
_RULES = {"lost": 'passport* AND (lost OR "work permit")', "music": "*konzert* OR 音乐"}
_QUERIES = (
    "passports", "lost passport", "visa OR Konzert NOT museum", '"work permit"', '"lost visa"~9',
    "pass*", "*konzert*", "pasport~", "pasport", "护照", "e-mail", "visa language:en", "[a TO c]",
    "where is the new museum of lost paintings",
)  # fmt: skip


def run_all(folder: Path) -> None:
    """Use each feature, with files in an empty folder."""
    texts = [text for some in _TEXTS.values() for text in some]
    categories = [category for category, some in _TEXTS.items() for _ in some]
    _identify(texts)
    rules = ti.Rules(_RULES)
    rules.save(folder / "rules")
    for searches in (rules, ti.Rules.load(folder / "rules")):
        searches.match_many(texts)
        searches.explain(texts[0], "lost")
    for number, model in enumerate(_models(texts * 3, categories * 3)):
        model.save(folder / "model")
        for one in (model, ti.load_model(folder / "model")):
            ti.Tagger(rules, one).tag_many(texts)
            one.weighty_words(texts[0], "en", "visa")
            ti.reclassify(texts * 8 + [texts[0], texts[5]] * 60, one)
        _index(folder / f"index{number}", texts, rules, model)
    _tokenize(texts)
    _explain_moves(texts)
    for exact in (True, False):
        ti.dice_neighbors(sparse.csr_array(np.tri(600)), exact=exact)


def _identify(texts: list[str]) -> None:
    own = ti.train_language_table({"en": texts[:2] * 20, "de": texts[2:3] * 20})
    for identifier in (ti.TableIdentifier(), ti.TableIdentifier(table=own)):
        identifier.detect_many([*texts, f"{texts[2]}\n> {texts[0]}"])
        identifier.rank(texts[0])
        identifier.spans(" ".join(texts))


def _explain_moves(texts: list[str]) -> None:
    """Too few documents move for the runs above to ask which words moved them."""
    words = words_in(texts)
    keys, counts = content_block(words, "en").counts()
    heaviest_words(words, "en", keys, counts)


def _tokenize(texts: list[str]) -> None:
    """The encoder's kernels, with neither a model nor the `vectors` extra."""
    pieces = sorted(set("▁".join(texts)))
    Tokenizer.of(pieces, np.full(len(pieces), -5, np.float32), 0).split(texts)


def _models(texts: list[str], categories: list[str]) -> list[ti.Classifier]:
    # Random vectors have the same types as pretrained ones, and need no download.
    words = {word for text in texts for word in text.lower().split()}
    pieces = sorted({f"▁{word}" for word in words} | set("".join(words)))
    rows = np.random.default_rng(0).standard_normal((len(pieces), 16), np.float32)
    vectors = WordVectors.of(pieces, np.full(len(pieces), -5, np.float32), rows)
    french = ti.WordList("fr", "en", {"passeport": "passport"})
    return [
        ti.train_model(texts, categories),
        ti.CategoryModel.train(texts, categories, vectors=vectors),
        ti.train_model(texts, categories, languages="en", translators=[french]),
        ti.NaiveBayes.train(texts, categories),
    ]


def _index(folder: Path, texts: list[str], rules: ti.Rules, model: ti.Classifier) -> None:
    sources = folder / "sources"
    sources.mkdir(parents=True)
    # Two commits give two segments to merge, and the many words make the tables of words grow.
    for batch in (texts * 8, [*texts, " ".join(f"word{number}" for number in range(40_000))]):
        for number, text in enumerate(batch):
            (sources / f"{len(batch)}-{number}.txt").write_text(text, "utf-8")
        wt.index_sources(folder / "index", [sources], rules=rules, model=model)
    ix = wt.open_dir(folder / "index")
    wt.reclassify(ix)
    with ix.searcher() as searcher:
        for query in _QUERIES:
            wt.find(searcher, query)
        wt.find(searcher, "visa", ["en"], ["visa"], sort="unsure", collapse=True)
        wt.find(searcher, "Kianzad", cross_language=True)  # a name, by its sound
        wt.complete(searcher, "pass")
    ix.optimize()
    wt.check(folder / "index")
