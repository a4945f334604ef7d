import bz2
import gzip

import pyarrow as pa
import pytest

from varitext.errors import UserError
from varitext.formats import limits

pytestmark = pytest.mark.usefixtures("any_block_size")


@pytest.fixture(autouse=True)
def short_head(monkeypatch):
    monkeypatch.setattr(limits, "HEAD_BYTES", 100)


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_plain_text_keeps_every_character(read, newline):
    texts = [' "quoted", with spaces ', "one\u2028line\x85still", "3 cats sat"] * 4
    assert read("a.txt", "\ufeff" + (newline * 2).join(texts)) == [{"text": text} for text in texts]


@pytest.mark.parametrize("name", ["a.train", "a.all", "a.txt"])
def test_labelled_lines_are_told_by_their_numbers(read, name):
    rows = read(name, "1 good  film \n0 bad\n0 \n1\n")
    assert [(row["label"], row["text"]) for row in rows] == [("1", "good  film "), ("0", "bad"), ("0", ""), ("1", "")]


def test_numbered_lines_are_text(read):
    assert read("a.txt", "1 egg\n2 pears\n3 plums\n")[0] == {"text": "1 egg"}


def test_a_line_that_lost_its_label_is_malformed(read_skipping):
    rows, bad = read_skipping("a.all", "1 a\n0 b\n1 c\nno label\n0 d\n")
    assert (len(rows), bad) == (4, [(4, "no label")])


def test_word_labels_need_the_format(read):
    assert read("a.txt", "pos\tgood film\n", format="labelled") == [{"label": "pos", "text": "good film"}]


def test_fasttext_labels_stand_anywhere(read_skipping):
    rows, bad = read_skipping("a.txt", "__label__a one two\n__label__a __label__b both\nat the end __label__c\nnone\n")
    assert [(row["label"], row["text"]) for row in rows] == [("a", "one two"), ("a b", "both"), ("c", "at the end")]
    assert bad == [(4, "none")]


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("text\tlabel\nGood\t1\n", {}),
        ("text,label\nGood,1\n", {}),
        ('{"text": "Good", "label": "1"}\n', {}),
        ("Good\t1\n", {"columns": "text,label"}),
        ("Good;1\n", {"columns": "text,label"}),
    ],
)
def test_a_table_named_txt_is_a_table(read, content, options):
    assert read("a.txt", content, **options) == [{"text": "Good", "label": "1"}]


def test_labels_after_a_tab_are_never_taken_for_text(read):
    with pytest.raises(UserError, match="--columns"):
        read("a.txt", "A good film.\t1\nA bad film.\t0\n")


COMPRESSORS = {"gz": gzip.compress, "bz2": bz2.compress, "zst": lambda data: pa.compress(data, "zstd", asbytes=True)}


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_compressed_files_are_read_to_their_last_member(read, suffix):
    compress = COMPRESSORS[suffix]
    assert read(f"a.csv.{suffix}", compress(b"text\none\n") + compress(b"two\n")) == [{"text": "one"}, {"text": "two"}]


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_a_cut_off_compressed_file_is_refused(read, suffix):
    with pytest.raises(UserError, match=rf"a\.txt\.{suffix} cannot be read"):
        read(f"a.txt.{suffix}", COMPRESSORS[suffix](b"one\ntwo\n" * 50)[:-6])


@pytest.mark.parametrize(("encoding", "line"), [("cp1252", 41), ("utf-16-le", "(1|41)")])
def test_other_encodings_name_file_line_and_option(read, encoding, line):
    content = ("plain\n" * 40 + "café\n").encode(encoding)
    with pytest.raises(UserError, match=rf"a\.txt, line {line}: this is not UTF-8 text.*--encoding"):
        read("a.txt", content, bad_rows="skip")
    assert read("a.txt", content, encoding=encoding)[39:] == [{"text": "plain"}, {"text": "café"}]


@pytest.mark.parametrize("name", ["a.txt", "a.csv", "a.tsv", "a.jsonl", "a.json", "a.conll", "a"])
@pytest.mark.parametrize("content", ["", "\n \n"])
def test_an_empty_file_has_no_rows(read, name, content):
    assert read(name, content) == []


SENTENCES = [{"tokens": ["New", "York", "#"], "tags": ["B-LOC", "I-LOC", "O"]}, {"tokens": ['"'], "tags": ["O"]}]


@pytest.mark.parametrize("name", ["a.conll", "a.txt"])
@pytest.mark.parametrize(
    "content",
    [
        'New\tB-LOC\nYork\tI-LOC\n#\tO\n\n"\tO',
        '# id = 1\r\nNew B-LOC\r\nYork  I-LOC\r\n# O\r\n \r\n\r\n" O\r\n\r\n',
        '-DOCSTART- -X- O\n\nNew NNP B-LOC\nYork NNP I-LOC\n# SYM O\n\n" SYM O\n',
    ],
)
def test_conll_gives_tokens_and_tags(read, name, content):
    assert read(name, content) == SENTENCES


def test_a_conll_line_without_a_tag_spoils_its_sentence_alone(read_skipping):
    rows, bad = read_skipping("a.conll", "a\tO\n\n" * 30 + "b\tO\nc\n\nd\tO\n")
    assert ([row["tokens"] for row in rows[29:]], bad) == ([["a"], ["d"]], [(62, "b\tO\nc")])
