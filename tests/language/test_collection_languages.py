"""Languages from a collection's shares, and informal writing. The texts are model-written."""

import pytest

import trigram_index as ti
from trigram_index.language.identifier import corrected_languages

ENGLISH = ["Where is the nearest railway station, please?"] * 100
GERMAN = ["Wo ist bitte der nächste Bahnhof?"] * 100
PASSWORD = "My password is hunter2"


def corrected(texts, fixed=False, identifier=None):
    identifier = identifier or ti.TableIdentifier()
    first = [one.language for one in identifier.detect_many(texts)]
    return corrected_languages(iter(texts), identifier, first, [fixed] * len(texts))


def test_an_unsure_text_follows_the_collection():
    afrikaans = ["Waar is die naaste treinstasie, asseblief?"] * 100
    assert corrected([PASSWORD, *ENGLISH])[0] == "en"
    assert corrected([PASSWORD, *afrikaans])[0] == "af"


def test_a_sure_text_survives_alone_and_no_evidence_stays_none():
    assert corrected(["Où est la gare la plus proche ?", "", "42", *ENGLISH])[:3] == [
        "fr",
        "und",
        "und",
    ]


def test_a_fixed_language_or_one_from_elsewhere_stays():
    assert corrected([PASSWORD, *ENGLISH], fixed=True)[0] == ti.detect(PASSWORD).language
    given = ["nl"] + ["en"] * len(ENGLISH)
    fixed = [False] * len(given)
    assert corrected_languages([PASSWORD, *ENGLISH], ti.TableIdentifier(), given, fixed) == given


def test_a_collection_of_one_or_none_changes_nothing():
    assert corrected([]) == []
    assert corrected([PASSWORD]) == [ti.detect(PASSWORD).language]


def test_a_title_may_be_in_another_language():
    text = "Spiele Songs of the Night"
    assert ti.detect(text).language == "en"
    assert corrected([text, *ENGLISH, *GERMAN])[0] == "de"


def test_the_least_confidence_still_holds():
    identifier = ti.TableIdentifier(min_confidence=0.9)
    assert corrected([PASSWORD, *GERMAN], identifier=identifier)[0] == "und"
    assert corrected([PASSWORD, *ENGLISH], identifier=identifier)[0] == "en"


def test_an_identifier_that_cannot_rank_changes_nothing():
    class Guesser(ti.Identifier):
        def detect_texts(self, texts):
            return [("af" if text == PASSWORD else "en", 0.1) for text in texts]

    assert corrected([PASSWORD, *ENGLISH], identifier=Guesser())[0] == "af"


@pytest.mark.parametrize(
    "text", ["ok thx see u tmrw", "omw c u soon", "thx m8", "r u ok", "k ttyl", "np see ya l8r"]
)
def test_chat_is_english(text):
    assert ti.detect(text).language == "en"


@pytest.mark.parametrize(
    "text",
    [
        "mujhe nahi pata kya karna hai",
        "aap kaise ho",
        "mera order abhi tak nahi aaya",
        "tum kahan ja rahe ho",
        "yeh phone bahut accha hai",
        "mera naam Rahul hai aur main Delhi mein rehta hoon",
    ],
)
def test_romanised_hindi_is_hindi(text):
    assert ti.detect(text).language == "hi"
