"""python scripts/save_formats.py tests/formats/N saves a tiny file of each kind, for the tests.

Run it into a new folder whenever a format's version goes up, and never change an old folder.
"""

import io
import json
import sys
from pathlib import Path

import trigram_index as ti
import whoosh_trigram as wt

TEXTS = {
    "visa": "I need a tourist visa for the holiday",
    "culture": "The orchestra gives a concert",
}
RECORDS = [
    {"id": "de", "title": "Urgent", "text": "Die Häuser der Touristen werden verkauft."},
    {"id": "fr", "text": "Nous partons bientôt en vacances à Pékin, 北京.", "category": "mine"},
]

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True)
    french, training = [ti.WordList("en", "fr", [("holiday", "vacances")])], (TEXTS.values(), TEXTS)
    files = {
        "default.model": ti.train_model(*training, translators=french),
        "bayes.model": ti.train_model(
            *training, "bayes", translators=french, translate="documents"
        ),
        "profiles.model": ti.train_model(*training, "profiles"),
        "compiled.rules": ti.Rules({"urgent": "urgent OR (verk* NEAR/2 werden) OR 北京"}),
        "trigram.frequencies": ti.Frequencies.count(TEXTS.values()),
    }
    for method in ("table", "profiles", "stop-words"):
        files[f"{method}.languages"] = ti.train_table(
            {one["id"]: [one["text"]] for one in RECORDS}, method
        )
    for name, saved in files.items():
        saved.save(folder / name)
    # From standard input, so that the index holds no path.
    sys.stdin = io.TextIOWrapper(io.BytesIO("\n".join(map(json.dumps, RECORDS)).encode()))
    wt.index_sources(
        folder / "index", "-", rules=files["compiled.rules"], model=files["default.model"]
    )
    (folder / "index" / "MAIN_WRITELOCK").unlink()
