"""What a run of letters without spaces asks for, found without a dictionary of words.

A run is cut where its script changes. Particles and endings are set aside, and every other letter
must be in the document together with some of its neighbours. All text here is folded.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

# Substrings, of which a document must have one.
Need = tuple[str, ...]


class _Script(NamedTuple):
    letters: str
    piece: int  # so many letters in a row are seldom there by chance
    weights: dict[int, float]  # in a ranking, by n-gram length; a word's add up to about 1


_SCRIPTS = {
    "han": _Script("[々〆〇\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]", 2, {1: 0.4, 2: 0.4}),
    "hiragana": _Script("[ぁ-ゟ]ー*", 4, {2: 0.2, 3: 0.1}),
    "katakana": _Script("[ァ-ヿ]", 3, {2: 0.15, 3: 0.15}),
    "hangul": _Script("[가-힣]", 2, {1: 0.25, 2: 0.45}),
    # Thai, Lao, Khmer and Burmese, where each vowel sign and tone mark is a letter.
    "other": _Script(".", 4, {2: 0.08, 3: 0.1, 4: 0.08}),
}
_NAMED = "|".join(script.letters for name, script in _SCRIPTS.items() if name != "other")
_SEGMENT = re.compile(
    "|".join(
        f"(?P<{name}>(?:{f'(?!{_NAMED}).' if name == 'other' else script.letters})+)"
        for name, script in _SCRIPTS.items()
    )
)
# A question has these and its answer doesn't, so their rarity must not count.
_QUESTION_WORDS = re.compile(
    "[为為]?[什甚][么麼]|哪[里裡儿兒个個些一种種]?|多少|怎[么麼]?[样樣]?|如何|[谁誰吗嗎呢]"
    "|อะไร|ใคร|ที่ไหน|ไหน|เมื่อไห?ร่?|เท่าไห?ร่?|อย่างไร|ทําไม|หรือไม่|ใด"
    "|ですか|ますか|무엇|누구|어디|언제|어떻게"
)

_PARTICLE = "(?:から|まで|より|など|について|[にでとへ][はもの]?|[のはがをもや])"
_ENDING = (
    "(?:ま(?:す|した|せん(?:でした)?|しょう)|(?:な|た)(?:い|かった|くて)|られ(?:る|た|ます)"
    "|[てで](?:い?(?:る|た|ます|ました|ない)|ください)?|かった|くない|ければ|です|でした|[ただる])"
)
# These follow a noun that is whole without them: the forms of する and だ, and particles.
_AFTER_NOUN = re.compile(
    f"(?:する|(?:し|され|でき){_ENDING}|です|でした|だった|[だな])?{_PARTICLE}?か?"
)
_INFLECTED = re.compile(f"(.*?)({_ENDING}?){_PARTICLE}?")
_LEADING_PARTICLE = re.compile(f"{_PARTICLE}(?=...)|[のを](?=..)")
# The letters that end the stem of one verb or adjective, in its several forms.
_CONJUGATIONS = (
    *("くかきけこい", "ぐがぎげごい", "すさしせそ", "つたちてとっ", "ぶばびべぼん"),
    *("むまみめもん", "るらりれろっ", "うわいえおっ", "いくかけさ"),
)
_AFTER_BARE_STEM = "るたてまなよられ"  # as in 見る, 見た and 見ます

_FUNCTION_WORD = re.compile(
    f"{_QUESTION_WORDS.pattern}|{_PARTICLE}|{_ENDING}|[ぁ-ゟ]{{1,2}}"
    "|[的了是在和与與及或被把将將也都而之其这這那个個些有为為于於从從对對由所]"
    "|ของ|และ|หรือ|ที่|ซึ่ง|ใน|เป็น|ได้|มี|จะ|ว่า|กับ|จาก|โดย|ให้|คือ|นี้|นั้น|ก็"
)

_KOREAN_ENDING = re.compile(
    "(.+?)(들?(?:(?:에서|에게|한테|께서|으로|부터|까지|처럼|보다|[에로와과])[는도의만서]?"
    "|[은는이가을를의도만])|들|입니다|이다|[하되](?:다|는|고|기|면|여|세요|었다|었습니다)"
    "|[합됩]니다|[했됐](?:다|어요|습니다)|해요|해서|[았었]?(?:습니다|어요|다)|아요)"
)
_AFTER_CONSONANT, _AFTER_VOWEL = "은이을과으", "는가를와"
_AFTER_KOREAN_VERB = "다고는은을어아었았습으지기게"
_FINAL_CONSONANTS = 28


def without_long_vowel(run: str) -> str:
    """サーバー is also written サーバ. A shorter word, such as カレー, needs its vowel."""
    return run[:-1] if len(run) > 3 and run[-1] == "ー" else run


def needs(run: str) -> list[Need]:
    """What a document must have to have all of a run's words, together or apart.

    >>> needs("会議室の予約")
    [('会議',), ('議室',), ('予約',)]
    >>> needs("여권을")
    [('여권',)]
    """
    segments = [(str(found.lastgroup), found[0]) for found in _SEGMENT.finditer(run)]
    found: list[Need] = []
    for number, (script, text) in enumerate(segments):
        before, previous = segments[number - 1] if number else ("", "")
        after, following = segments[number + 1] if number + 1 < len(segments) else ("", "")
        if script == "hiragana":
            found += _hiragana_needs(text, previous[-1:], before == "han", following[:1])
        elif script == "hangul":
            found += _korean_needs(text, bool(before))
        elif len(text) > 1 or after == "hiragana" or before == "hiragana" or len(run) == 1:
            found += _covering(without_long_vowel(text), _SCRIPTS[script].piece)
        elif after != "hangul":  # One letter is part of the word beside it, as in ゴミ箱.
            found.append((previous[-1:] + text if previous else text + following[0],))
        else:
            found.append((text,))
    return list(dict.fromkeys(found)) or [(run,)]


def weighted_pieces(run: str) -> dict[str, float]:
    """The n-grams by which to rank documents that may have only some of a run's words."""
    pieces: dict[str, float] = {}
    for part in _QUESTION_WORDS.split(run):
        for segment in _SEGMENT.finditer(part):
            for size, weight in _SCRIPTS[str(segment.lastgroup)].weights.items():
                for start in range(segment.start(), min(segment.end(), len(part) - size + 1)):
                    pieces[part[start : start + size]] = weight
    return pieces or {run: 1.0}


def sentence_letters(run: str) -> int:
    """About how many letters a long sentence has in a run's script."""
    return 50 if re.search(_NAMED, run) else 150


def word_letters(run: str) -> int:
    """About how many letters a run has for each content word, with the particles between them."""
    return 3 if re.search(_NAMED, run) else 7


def _covering(word: str, size: int) -> Iterator[Need]:
    """For each letter, the n-grams that have it, unless an end's n-gram already does."""
    grams = [word[start : start + size] for start in range(max(len(word) - size, 0) + 1)]
    yield (grams[0],)
    for letter in range(size, len(word) - size):
        yield tuple(grams[letter - size + 1 : letter + 1])
    yield (grams[-1],)


def _hiragana_needs(text: str, previous: str, after_han: bool, following: str) -> Iterator[Need]:
    piece = _SCRIPTS["hiragana"].piece
    if previous and _AFTER_NOUN.fullmatch(text):
        return
    if following and text in ("お", "ご"):  # a polite prefix
        return
    inflected = _INFLECTED.fullmatch(text)
    stem, ending = inflected.groups() if inflected else (text, "")
    if previous and (particle := _LEADING_PARTICLE.match(text)) and len(stem) > 2:
        yield from _hiragana_needs(text[particle.end() :], "", False, following)
    elif not after_han:
        word = stem if len(stem) > 2 or (len(stem) == 2 and text[2:] == "を") else text
        yield from _covering(without_long_vowel(word), piece)
    elif not stem:
        lasts = _AFTER_BARE_STEM + "りっ" if ending == "る" else _AFTER_BARE_STEM
        yield tuple(previous + letter for letter in lasts)
    else:
        # Without an ending this is a dictionary form, whose last letter heads its row.
        rows = [row for row in _CONJUGATIONS if stem[-1] in (row[1:] if ending else row[0])]
        if stem[-1] in "えけげせてべめれ":  # 食べる and 壊れる keep this letter in every form.
            rows = []
        lasts = stem[-1] + "".join(rows)
        yield tuple(previous + stem[:-1] + letter for letter in dict.fromkeys(lasts))


def _korean_needs(text: str, attached: bool) -> Iterator[Need]:
    if attached and _KOREAN_ENDING.fullmatch(f"_{text}") and len(text) == 1:
        return
    stem, ending = found.groups() if (found := _KOREAN_ENDING.fullmatch(text)) else (text, "")
    closed = (ord(stem[-1]) - ord("가")) % _FINAL_CONSONANTS > 0
    # A particle agrees with the syllable before it, so 마을 and 전문가 have none.
    if not ending or ending[0] in (_AFTER_VOWEL if closed else _AFTER_CONSONANT):
        stem = text
    elif len(stem) == 1 and closed and ending[-1] in "다요" and ending[0] not in "입이":
        yield tuple(stem + letter for letter in _AFTER_KOREAN_VERB)
        return
    elif len(stem) == 1 and ending not in ("을", "를", "은", "는", "에", "에서", "에게", "으로"):
        stem = text  # The last letter of 회의 or 지도 only looks like a particle.
    yield from _covering(stem, _SCRIPTS["hangul"].piece)


def is_function_word(word: str) -> bool:
    """Whether a word is a particle, an ending or a question word, and so has no translation."""
    return bool(_FUNCTION_WORD.fullmatch(word))
