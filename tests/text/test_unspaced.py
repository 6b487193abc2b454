import pytest

import trigram_index as ti
import whoosh_trigram as wt
from support import build_index
from trigram_index.text.spellings import equivalents, unified
from trigram_index.text.words import fold
from whoosh_trigram.query.plan import Positions
from whoosh_trigram.query.run import run
from whoosh_trigram.query.unspaced import Unspaced
from whoosh_trigram.query.view import view_of


def ranked(folder, texts, typed, how="bind", **options):
    ix = build_index(folder, {str(number): text for number, text in enumerate(texts)})
    with ix.searcher() as searcher:
        plan = getattr(Unspaced(["body"], fold([typed])[0], **options), how)(view_of(searcher))
        matches = run(plan, searcher)
        return [texts[int(searcher.stored_fields(n)["id"])] for n in matches.best(None)[0].tolist()]


def test_unified_letters_are_final():
    assert unified("電腦 圖書館 歴 ゴミ été") == "电脑 图书馆 歴 ごみ été"
    assert unified("欠缺") == "欠缺"
    assert not equivalents().keys() & set(equivalents().values())


@pytest.mark.parametrize(
    ("typed", "target", "decoy"),
    [
        ("护照过期", "我的護照下個月就要過期了", "护照在这里，过了星期五再说"),
        ("会議室予約", "会議室の予約は前日まで", "会議の予約は教室で"),
        ("北大", "他在北大读书", "北京的大学"),
        ("ข้าว", "ฉันกินข้าวแล้ว", "เข้ามาแล้วขาว"),
        ("วีซ่าญี่ปุ่น", "ขอวีซ่าก่อนไปญี่ปุ่น", "ขอวีซ่าก่อนไปจีน"),
        ("届く", "荷物が届きました", "届出が必要です"),
        ("届きました", "明日届く予定", "行きました"),
        ("壊れる", "急に壊れてしまいました", "破壊する"),
        ("食べました", "魚を食べる", "食品を調べました"),
        ("高い", "値段が高かった", "高校に行く"),
        ("本を読む", "昨日読んだ本", "本を買う"),
        ("予約する", "予約をお願いします", "勉強する"),
        ("青森のりんご", "リンゴは青森から", "青森のみかん"),
        ("サーバー", "サーバの設定", "サービス"),
        ("カレー", "カレーを作る", "カレンダー"),
        ("ゴミ箱", "ごみ箱はどこ", "ゴミと本箱"),
        ("회의실에서", "회의실 예약", "회의가 교실에서"),
        ("여권을", "여권이 없다", "여자의 권리"),
        ("예약했습니다", "예약은 내일", "공부했습니다"),
        ("마을", "작은 마을에", "마음이 좋다"),
    ],
)
def test_words_are_found_apart_and_in_other_forms(tmp_path, typed, target, decoy):
    assert ranked(tmp_path, [decoy, target], typed) == [target]


TIERS = ["护照快过期，护照已过期", "護照過期", "听说他的护照过期了，所以今天不能和我们一起出发"]


def test_the_typed_run_ranks_first_and_then_its_equivalent(tmp_path):
    assert ranked(tmp_path, TIERS, "护照过期") == TIERS[::-1]


def test_a_strict_query_needs_the_whole_run(tmp_path):
    assert ranked(tmp_path, TIERS, "護照過期", lenient=False) == TIERS[1:]


def test_a_question_ranks_documents_that_have_some_of_it(tmp_path):
    texts = ["今天下雨", "图书很多", "图书馆星期五提前关门"]
    assert ranked(tmp_path, texts, "图书馆什么时候关门", "bind_pieces") == texts[:0:-1]


def test_each_word_is_highlighted(tmp_path):
    wt.index_sources(tmp_path / "ix", ti.Document("a", "护照"))
    view = view_of(wt.open_dir(tmp_path / "ix").searcher())
    phrases = Unspaced(["body"], "護照過期").bind(view).parts(Positions)
    shown = {unified("".join(map(str, one.slots))) for one in phrases}
    assert shown == {"护照过期", "护照", "过期"}
