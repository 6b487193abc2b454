"""How people type in chat: English with its short forms, and Hindi in Latin letters.

The short forms and the rules are model-written.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping

# A word that has short forms is typed in them this often.
_SHORTENED_SHARE = 0.5
_SHORT_FORMS = {
    "about": "abt", "and": "n", "anyone": "any1", "are": "r", "be": "b", "because": "bc cuz coz",
    "before": "b4", "birthday": "bday", "could": "cud", "done": "dn", "going": "goin gonna",
    "good": "gd gud", "great": "gr8", "have": "hv", "home": "hm", "just": "jst jus", "know": "kno",
    "later": "l8r ltr", "love": "luv", "message": "msg", "minutes": "mins", "need": "nd",
    "night": "nite", "nothing": "nthn", "okay": "ok k kk", "people": "ppl", "picture": "pic",
    "please": "pls plz", "probably": "prob prolly", "really": "rly", "right": "rite", "see": "c",
    "should": "shud", "something": "smth sth", "sorry": "sry soz", "text": "txt", "that": "dat",
    "thanks": "thx thnx thanx ty", "though": "tho", "through": "thru", "today": "tdy",
    "tomorrow": "tmrw tmr tmw", "tonight": "tonite", "want": "wanna", "week": "wk",
    "weekend": "wknd", "what": "wat wot", "when": "wen", "why": "y", "with": "w", "work": "wrk",
    "would": "wud", "yeah": "ya yep", "you": "u", "your": "ur",
}  # fmt: skip
_ACRONYMS = "afaik asap brb btw cya fyi gtg idk imo lmao lmk lol np nvm omg omw rn tbh ttyl"
_ACRONYM_SHARE = 0.0005

_CONSONANTS = dict(
    zip(
        "कखगघङचछजझञटठडढणतथदधनपफबभमयरलवशषसह",
        "k kh g gh n ch ch j jh n t th d dh n t th d dh n p ph b bh m y r l v sh sh s h".split(),  # noqa: SIM905
        strict=True,
    )
)
_WITH_NUKTA = {"j": "z", "ph": "f"}
# Capitals are long vowels, and `@` is the vowel that a bare consonant carries.
_SOUNDS = ["A", "i", "I", "u", "U", "ri", "e", "ai", "o", "au", "o"]
_VOWELS = {"अ": "a", **dict(zip("आइईउऊऋएऐओऔऑ", _SOUNDS, strict=True))}
_VOWEL_SIGNS = {"्": "", **dict(zip("ािीुूृेैोौॉ", _SOUNDS, strict=True))}
_NASALS, _NUKTA = "ंँ", "़"
_VOWEL = "[aeiouAIU@]"
_CONSONANT = "(?:[bcdgjkpst]h|[^aeiouAIU@])"
# Each habit is a share of writers, and what they replace.
_HABITS = [
    (0.45, [("A", "a"), ("I", "i"), ("U", "u"), ("(?<=[ieo])N$", ""), ("ph", "f")]),
    (0.35, [("A(?!$)", "aa"), ("A", "a"), ("I", "i"), ("U", "u"), ("v", "w")]),
    (0.2, [("eN$", "ein"), ("A(?!$)", "aa"), ("I(?!N?$)", "ee"), ("U", "oo"),
           ("^([yv])ah$", r"\1e")]),
]  # fmt: skip


def chat_english(shares: Mapping[str, float]) -> Counter[str]:
    """Spoken English words with their shares, as they are typed in chat."""
    typed = Counter(dict.fromkeys(_ACRONYMS.split(), _ACRONYM_SHARE))
    for word, share in shares.items():
        forms = _SHORT_FORMS.get(word, "").split()
        typed[word] += share * (1 - _SHORTENED_SHARE if forms else 1)
        for form in forms:
            typed[form] += share * _SHORTENED_SHARE / len(forms)
    return typed


def romanised_hindi(shares: Mapping[str, float]) -> Counter[str]:
    """Words in Devanagari with their shares, in each of the usual Latin spellings."""
    typed = Counter[str]()
    for word, share in shares.items():
        if sounds := _sounds(word):
            for writers, replacements in _HABITS:
                spelling = sounds
                for pattern, replacement in replacements:
                    spelling = re.sub(pattern, replacement, spelling)
                typed[spelling.lower()] += share * writers
    return typed


def _sounds(word: str) -> str:
    """The word as it is said; nothing if it has a letter that Hindi seldom uses."""
    sounds: list[str] = []
    for letter in unicodedata.normalize("NFD", word):
        after_consonant = sounds[-1:] == ["@"]
        if letter in _CONSONANTS:
            sounds += [_CONSONANTS[letter], "@"]
        elif letter in _VOWELS or letter in _NASALS:
            sounds.append(_VOWELS.get(letter, "N"))
        elif letter in _VOWEL_SIGNS and after_consonant:
            sounds[-1] = _VOWEL_SIGNS[letter]
        elif letter == _NUKTA and after_consonant:
            sounds[-2] = _WITH_NUKTA.get(sounds[-2], sounds[-2])
        else:
            return ""
    # The carried vowel is silent at the end and, going leftwards, between two open syllables.
    said = re.sub(f"({_VOWEL}.*)@$", r"\1", "".join(sounds))
    silent = re.compile(f"(.*{_VOWEL}N?{_CONSONANT})@(?=(?!N){_CONSONANT}{_VOWEL})")
    while match := silent.match(said):
        said = match[1] + said[match.end() :]
    return said.replace("@", "a")
