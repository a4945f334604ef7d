import random
import re
import subprocess
import sys
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from varitext.errors import UserError
from varitext.languages import get_language, guarded_codes
from varitext.languages.detection import detect_language, is_foreign
from varitext.languages.segmenting import word_ends

# A negated sentence, the word that negates it, and the same sentence without the negation.
SENTENCES = {
    "en": ("the room was not clean and we left", "not", "the room was clean and we left"),
    "de": ("das Zimmer war nicht sauber und wir sind gegangen", "nicht", "das Zimmer war sauber"),
    "fr": ("la chambre est petite et pas du tout propre", "pas", "la chambre est propre"),
    "es": ("la habitación no estaba limpia y nos fuimos", "no", "la habitación estaba limpia"),
    "it": ("la camera non era pulita e siamo andati via", "non", "la camera era pulita"),
    "pt": ("o quarto não estava limpo e nós fomos embora", "não", "o quarto estava limpo"),
    "nl": ("de kamer was niet schoon en we zijn vertrokken", "niet", "de kamer was schoon"),
    "sv": ("rummet var inte rent och vi åkte därifrån", "inte", "rummet var rent"),
    "fi": ("huone ei ollut puhdas ja me lähdimme pois", "ei", "huone oli puhdas"),
    "ru": ("комната была не очень чистой и мы уехали", "не", "комната была чистой"),
    "uk": ("кімната була не дуже чистою і ми поїхали", "не", "кімната була чистою"),
    "pl": ("pokój nie był czysty i wyjechaliśmy", "nie", "pokój był czysty"),
    "cs": ("pokoj nebyl čistý a tak jsme odjeli", "nebyl", "pokoj byl nejlepší nebo čistý"),
    "el": ("το δωμάτιο δεν ήταν καθαρό και φύγαμε", "δεν", "το δωμάτιο ήταν καθαρό"),
    "tr": ("bu filmi çok fazla beğenmedim ve çıktım", "beğenmedim", "bu filmi çok beğendim"),
    "id": ("kamarnya tidak bersih dan kami pulang karena kecewa banget", "tidak", "kamarnya bersih"),
    "vi": ("căn phòng này không sạch và chúng tôi đã đi", "không", "căn phòng này sạch"),
    "ar": ("الغرفة صغيرة وليست نظيفة على الإطلاق", "وليست", "الغرفة صغيرة ونظيفة"),
    "fa": ("این اتاق تمیز نبود و ما از هتل رفتیم", "نبود", "این اتاق تمیز بود"),
    "he": ("החדר היה קטן ולא נקי בכלל", "ולא", "החדר היה נקי"),
    "hi": ("कमरा साफ़ नहीं था और हम चले गए", "नहीं", "कमरा साफ़ था"),
    "bn": ("ঘরটি আমার ভালো লাগেনি এবং আমরা চলে গেছি", "লাগেনি", "ঘরটি ভালো লেগেছে"),
    "zh": ("这家酒店的房间也没有想象的干净", "也没有", "这家酒店特别好，非常干净"),
    "ja": ("この映画は面白くなかったです", "面白くなかったです", "この映画は非常に面白かったです"),
    "ko": ("이 영화는 정말 재미없었어요", "재미없었어요", "이 영화는 정말 재미있었어요"),
    "th": ("ฉันไม่ชอบหนังเรื่องนี้", "ไม่", "ฉันชอบหนังเรื่องนี้อย่างมาก"),
}


def words_of(text, language):
    if language.spaced:
        return text.split()
    ends = word_ends(text, language)
    return [text[start:end] for start, end in zip([0, *ends], ends, strict=False)]


def negations_in(text, language):
    pattern = re.compile(language.negation_pattern or "(?!)")
    spans = [match.span() for match in pattern.finditer(text)]
    found, at = [], 0
    for word in words_of(text, language):
        start = text.index(word, at)
        at = start + len(word)
        if word.lower() in language.negations or any(a < at and start < b for a, b in spans):
            found.append(word)
    return found


@pytest.mark.parametrize("code", SENTENCES)
def test_the_negation_of_a_sentence_is_found_and_nothing_else(code):
    negated, negation, plain = SENTENCES[code]
    assert negations_in(negated, get_language(code)) == [negation]
    assert negations_in(plain, get_language(code)) == []


@pytest.mark.parametrize("code", guarded_codes())
def test_every_language_file_is_complete_and_in_lower_case(code):
    language = get_language(code)
    for words in (language.negations, language.question_words, language.contrast_words, language.number_words):
        assert len(words) >= 4
    assert all(word == word.lower() for word in language.guarded_words | language.function_words)
    assert not re.compile(language.negation_pattern or "x").search("")
    assert language in {language}


@pytest.mark.parametrize("word", ["don't", "n't", "dont", "cannot", "without", "hardly", "nothing", "'t", "didn"])
def test_english_negations_as_people_and_tokenisers_write_them(word):
    assert word in get_language("en").negations


def test_decomposed_accents_are_guarded_too():
    assert unicodedata.normalize("NFD", "não") in get_language("pt").negations


@pytest.mark.parametrize(
    ("typed", "code"),
    [("DE", "de"), ("pt-BR", "pt"), ("zh_Hant", "zh"), ("fra", "fr"), ("cmn", "zh"), (" German", "de"), ("nb", "no")],
)
def test_a_language_is_found_however_its_code_is_typed(typed, code):
    assert get_language(typed) == get_language(code)


@pytest.mark.parametrize("typed", ["", "xx", "zz", "un", "xxx", "../en", "e n", "日本語", "a" * 500])
def test_a_nonsense_code_is_refused(typed):
    with pytest.raises(UserError, match="--language"):
        get_language(typed)


def test_a_real_language_without_guards_says_so():
    swahili = get_language("sw")
    assert (swahili.name, swahili.negations) == ("Swahili", frozenset())


@pytest.mark.parametrize("code", SENTENCES)
def test_one_sentence_tells_its_language(code):
    assert detect_language([SENTENCES[code][0]]) == code


@pytest.mark.parametrize(
    "texts",
    [
        [],
        [None, "", "   ", "7/10 ?!"],
        ["Excellent"],
        ["go go go go"],
        ["NA", "ok", "no"],
        ["pizza pasta tiramisu", "latte macchiato", "crème brûlée"],
        ["lorem ipsum dolor sit amet consectetur"],
        ["card declined", "atm fee", "top up pending"],
        ["Die Hard is a fine film", "so is La La Land"],
        ["die hard", "la la land"],
        ["https://example.org/der/die/das/und #nicht @ist", "\x00\x1b\x85\ufffe"],
        ["The naïve café owner wrote a short résumé", "这家酒店", "The hotel was not clean and the staff never came"],
    ],
)
def test_scant_evidence_means_english(texts):
    assert detect_language(texts) == "en"


def test_a_short_german_text_is_not_taken_for_a_rarer_neighbour():
    assert detect_language(["Der Film war langweilig"]) == "de"


def test_malay_is_told_from_indonesian():
    assert detect_language(["Saya tidak boleh pergi ke pejabat kerana kereta saya rosak semalam."]) == "ms"


def test_a_language_without_guards_is_reported_and_not_passed_off_as_english():
    texts = [
        "Sikupenda chumba hiki kwa sababu kilikuwa kichafu sana",
        "Chakula kilikuwa kitamu na huduma ilikuwa nzuri",
    ]
    assert detect_language(texts) == "sw"


def test_the_whole_corpus_is_sampled():
    english = [f"this is the English heading number {number}" for number in range(600)]
    words = (SENTENCES["de"][0] + " weil das Frühstück leider kalt gewesen ist obwohl alles teuer aussieht").split()
    german = [" ".join(random.Random(number).sample(words, 9)) for number in range(5000)]
    assert detect_language(english + german) == "de"


@given(st.lists(st.text(), max_size=5))
def test_detection_always_gives_a_known_code(texts):
    code = detect_language(texts)
    assert get_language(code).code == code


@pytest.mark.parametrize(
    ("original", "language", "answer", "foreign"),
    [
        ("荷物がまだ届いていません。", "ja", "我的包裹到现在还没有送到我们家。", True),
        ("荷物がまだ届いていません。", "ja", "小包はまだ到着していません。", False),
        ("Der Film war gut.", "de", "The film was good.", True),
        ("Mein Paket ist noch nicht da.", "de", "Meine Sendung kam bisher nicht an.", False),
        ("My parcel has not come.", "en", "Mon colis n'est pas encore arrivé chez moi.", True),
        ("My parcel has not come.", "en", "No parcel yet", False),
        ("My parcel has not come.", "en", "12", False),
    ],
)
def test_an_answer_in_another_language_is_told(original, language, answer, foreign):
    assert is_foreign(answer, language, [original]) == foreign


def test_chinese_and_japanese_words():
    assert words_of("👍🏽酒店很干净。", get_language("zh"))[:2] == ["👍🏽", "酒店"]
    assert words_of("私は学校に行きません。", get_language("ja")) == ["私", "は", "学校", "に", "行きません", "。"]


@given(st.text("酒店很干净はませんไม่ a1。\n\x00👩‍👧𠮷") | st.text(), st.sampled_from(["zh", "ja", "th"]))
def test_the_words_cover_the_text(text, code):
    ends = word_ends(text, get_language(code))
    assert ends == sorted(set(ends))
    assert ends[-1:] == ([len(text)] if text else [])


def test_a_long_run_without_punctuation_is_segmented():
    assert word_ends("好" * 100_000, get_language("zh"))[-1] == 100_000


def test_guards_need_no_heavy_import():
    code = "import sys, varitext.languages as l; l.get_language('de'); print({'numpy', 'py3langid'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"
