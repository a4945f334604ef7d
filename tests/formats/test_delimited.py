import csv
import io
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from varitext.config.reading import ReadOptions
from varitext.errors import UserError
from varitext.formats import limits

pytestmark = pytest.mark.usefixtures("any_block_size")

ROWS = [{"text": "Good, and cheap", "label": "007"}, {"text": "Not so; sadly", "label": "NA"}]
BODY = '"Good, and cheap",007\nNot so; sadly,NA\n'
CLEAN = "text,label\n" + BODY


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.rstrip(),
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\r\r\n"),
        "\n" + CLEAN.replace("\n", "\n\n  \n,\n"),
        "Reviews\n\n" + CLEAN,
        "Reviews,\n,\n" + CLEAN,
        "Source,shop\nExported,2024-05-02\n" + CLEAN,
        "Exported 2 May, by the shop\n" + CLEAN,
        "# source: shop\n# rows: 2, at most\n" + CLEAN,
        " text , label \n" + BODY,
        'text, label\n"Good, and cheap", 007\nNot so; sadly, NA\n',
        'text;label\nGood, and cheap;007\n"Not so; sadly";NA\n',
        'sep=;\ntext;label\nGood, and cheap;007\n"Not so; sadly";NA\n',
        "text\tlabel\nGood, and cheap\t007\nNot so; sadly\tNA\n",
        "text|label\nGood, and cheap|007\nNot so; sadly|NA\n",
        CLEAN.replace("\n", ",,\n"),
    ],
)
def test_files_as_people_save_them_give_the_clean_rows(read, content):
    assert read("a.csv", content) == ROWS


def written(rows, **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows([["id", "text", "label"], *rows])
    return out.getvalue()


cells = st.text(st.sampled_from('ab ,;\t"\n\\é\u2028\x85\ufeff'), max_size=8)
tables = st.lists(st.tuples(st.just("7"), cells, cells), max_size=8)


@given(tables, st.sampled_from(",;\t"), st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]), st.sampled_from([8, 999]))
def test_what_the_csv_module_writes_comes_back(read, rows, delimiter, quoting, head):
    with mock.patch.object(limits, "HEAD_BYTES", head + 16):
        found = read("a.csv", written(rows, delimiter=delimiter, quoting=quoting))
    assert [tuple(row.values()) for row in found] == rows


@given(st.text(st.sampled_from('ab,,""\n\n\r'), max_size=40), st.integers(1, 9))
def test_any_bytes_give_the_same_rows_and_bad_rows_in_blocks_of_any_size(read_skipping, body, size):
    whole = read_skipping("a.csv", "text,label\n" + body)
    with mock.patch.multiple(limits, BLOCK_BYTES=size, HEAD_BYTES=11):
        assert read_skipping("a.csv", "text,label\n" + body) == whole


@given(tables, tables)
def test_a_file_that_grew_keeps_its_earlier_rows(read, old, new):
    assert read("a.tsv", written(old + new, delimiter="\t"))[: len(old)] == read("a.tsv", written(old, delimiter="\t"))


@pytest.mark.parametrize("plain_rows", [0, 40])
@pytest.mark.parametrize(
    "texts",
    [
        ['"You will love it', "so they say", 'it ends with a quote"'],
        ['"Great"', '"Great" is the word', "fine"],
        ['"Great"', 'a 5" nail'],
    ],
)
def test_literal_quotes_in_tab_separated_files_are_text(read, monkeypatch, texts, plain_rows):
    monkeypatch.setattr(limits, "HEAD_BYTES", 200)
    texts = ["no quote"] * plain_rows + texts
    assert [row["text"] for row in read("a.tsv", "text\tlabel\n" + "".join(f"{t}\t1\n" for t in texts))] == texts


def test_quoting_can_be_stated_where_the_file_cannot_tell(read):
    content = 'text\tlabel\n"Great"\t1\n'
    assert read("a.tsv", content)[0]["text"] == "Great"
    assert read("a.tsv", content, quoting="none")[0]["text"] == '"Great"'


@pytest.mark.parametrize(
    "title",
    ["", "Export, May\n\n", "# from: shop\n# day: 2\n", "Export\n", 'My shop\n""\n', "My shop\nMade 2024-05-02\n"],
)
def test_commas_in_a_single_column_are_text(read, title):
    rows = read("a.csv", title + 'text\nGood, and cheap\nFine\n"Two\nlines"\n""\n')
    assert [row["text"] for row in rows] == ["Good, and cheap", "Fine", "Two\nlines", ""]


def test_a_column_without_a_name_is_numbered(read):
    assert read("a.csv", ",text\n0,Fine\n") == [{"column_1": "0", "text": "Fine"}]


MALFORMED = 'text,label\n"two\nlines",1\n\ntoo,many,fields\nfine,2\nshort\n"unclosed,3\nfine too,4\n"a" b,5\nlast,6'


def test_a_malformed_row_names_file_and_line(read):
    with pytest.raises(UserError, match=r"a\.csv, line 5: the row has 3 fields in place of 2.*--bad-rows skip"):
        read("a.csv", MALFORMED)


def test_malformed_rows_are_set_aside_and_swallow_no_others(read_skipping):
    rows, bad = read_skipping("a.csv", MALFORMED)
    assert [row["label"] for row in rows] == ["1", "2", "4", "6"]
    assert bad == [(5, "too,many,fields"), (7, "short"), (8, '"unclosed,3'), (10, '"a" b,5')]


@pytest.mark.parametrize("header", ["text,label", "text", "foo,bar"])
def test_a_header_that_is_too_short_is_not_taken_for_a_title(read, header):
    with pytest.raises(UserError, match=r"line 2: the row has 3 fields"):
        read("a.csv", header + "\none,two,three\nfour,five,six\nseven,eight,nine\n")


@pytest.mark.parametrize(
    "content",
    [
        "The film was a delight,1\nIt was much too long,0\n",
        "Great,pos\nAwful,neg\nFine,pos\n",
        "1,Loved it\n2,Hated it\n",
        "What is this thing called?,question\nWhere does it go?,question\n",
        "I liked the film a lot,joy\nIt scared me to death,fear\n",
    ],
)
def test_a_file_without_a_header_names_columns(read, content):
    with pytest.raises(UserError, match=r"a\.csv has no header.*--columns"):
        read("a.csv", content)
    assert len(read("a.csv", content, columns="a,b")) == content.count("\n")


@pytest.mark.parametrize(
    "content",
    [
        "a,b\n1,2\n",
        "0,1\nFine,1\n",
        "text,label\ntext,noun\n",
        "Land,2019\nPeru,5\n",
        "What did you think of it?,Stars\nI liked it a lot,5\n",
        "Satz,Klasse\nDas war gut so,gut\n",
        "文本,标签\n很好,1\n",
    ],
)
def test_unusual_headers_raise_no_false_alarm(read, content):
    assert [list(row) for row in read("a.csv", content)] == [content.split("\n")[0].split(",")]


def test_columns_also_suits_a_file_that_has_that_header(read):
    assert read("a.csv", CLEAN, columns="label,text") == read("a.csv", BODY, columns="text,label") == ROWS


def test_columns_must_name_each_column(read):
    with pytest.raises(UserError, match="has 2 columns, but --columns names 3"):
        read("a.csv", BODY, columns="a,b,c")


def test_a_repeated_name_is_refused_until_one_is_dropped(read):
    with pytest.raises(UserError, match=r"two columns of one name.*--drop-columns"):
        read("a.csv", "text,Text\na,b\n")
    assert read("a.csv", "text,Text,ID\na,b,c\n", drop_columns="Text,id") == [{"text": "a"}]


@pytest.mark.parametrize("row", ["x" * 3000 + ",1\n", '"' + "x\n" * 1500 + '",1\n'])
def test_a_row_past_the_limit_is_refused(read, monkeypatch, row):
    for name, size in {"MAX_ROW_BYTES": 1000, "BLOCK_BYTES": 100, "HEAD_BYTES": 100}.items():
        monkeypatch.setattr(limits, name, size)
    with pytest.raises(UserError, match=r"line 3: .*limit"):
        read("a.csv", "text,label\nfine,1\n" + row)


@pytest.mark.parametrize("wrong", [{"delimiter": "::"}, {"encoding": "klingon"}, {"columns": "a,A"}, {"format": "x"}])
def test_wrong_options_are_refused(wrong):
    with pytest.raises(UserError, match=f"--{next(iter(wrong))}"):
        ReadOptions(**wrong)


@pytest.mark.parametrize(("name", "delimiter"), [("a.csv", ","), ("a.tsv", "\t")])
@pytest.mark.parametrize("text", ["word " * 99, "a line, of many\n" * 30, '"' * 500], ids=["words", "lines", "quotes"])
def test_a_first_text_longer_than_the_sniffed_head_is_read(read, monkeypatch, name, delimiter, text):
    monkeypatch.setattr(limits, "HEAD_BYTES", 100)
    body = written([("1", text, "x")], delimiter=delimiter).partition("\n")[2]
    rows = [{"a": "1", "b": text, "c": "x"}]
    assert read(name, delimiter.join("abc") + "\n" + body) == read(name, body, columns="a,b,c") == rows
