"""Every line ends as a row or under a reason, and nothing else becomes a row."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from varitext.config.reading import MULTILABEL, ReadOptions
from varitext.errors import UserError
from varitext.formats.discovery import discover
from varitext.formats.reading import read_tables
from varitext.formats.schemas import conform, unify
from varitext.formats.source import WITHHELD

pytestmark = pytest.mark.usefixtures("any_block_size")


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("name", "content", "rows", "lines"),
    [
        ("a.csv", 'sep=,\nMay\n\ntext,label\n\na,1\n,\n\n"b\n\nc",2\n\n', 2, {"title": 2, "header": 1, "blank": 5}),
        ("a.csv", "text,label\n", 0, {"header": 1}),
        ("a.csv", "\n \n", 0, {"blank": 2}),
        ("a.tsv", "text\tlabel\na\t1\n\ntext\tlabel\nb\t2", 2, {"header": 1, "blank": 1, "repeated_header": 1}),
        ("a.txt", "text\none\n\n \ntwo\n", 2, {"header": 1, "blank": 2}),
        ("a.txt", "__label__a one\n\n__label__b two\n", 2, {"blank": 1}),
        ("a.jsonl", '{"text": "a"}\n\n{"text": "b"}\n \n', 2, {"blank": 2}),
        ("a.conll", "-DOCSTART- O\n\n# id = 1\na O\nb O\n\nc O", 2, {"document_start": 1, "comment": 1, "blank": 2}),
        ("a.conll", "# id = 1\n" * 300 + "a O\n", 1, {"comment": 300}),
    ],
    ids=lambda value: str(value)[:20],
)
def test_lines_that_are_no_rows_are_counted(account, newline, name, content, rows, lines):
    found, _, ledger = account(name, content.replace("\n", newline))
    assert (len(found), ledger.lines, ledger.notes) == (rows, lines, [])


@given(
    st.lists(st.sampled_from(["a,1", "", " ", ",", "text,label", "a", "a,b,c", '"a', 'b",1', '"a,b",1']), max_size=9)
)
def test_the_lines_of_any_table_add_up(account, lines):
    rows, bad, ledger = account("a.csv", "".join(f"{line}\n" for line in ["text,label", *lines]), bad_rows="skip")
    texts = ["".join(row.values()) for row in rows] + [row.text for row in bad]
    assert sum(text.count("\n") + 1 for text in texts) + ledger.lines.total() == len(lines) + 1


@pytest.mark.parametrize(
    "content",
    [
        "msg\nwhere is my card\nplease close the account\nsend the money today\ntext\nthe app keeps crashing\n",
        "msg\ntext\nwhere is my card\n",
        "customer message\nwhere is my card\ntext\nthe app keeps crashing\n",
        "msg,kind\nwhere is my card,card\ntext,question\nthe app keeps crashing,app\n",
        "msg,kind\nchange name,question\nwhere is it,question\n",
        "text\nGood, very good\nBad, very bad\nMeh, so so\n",
        "msg\nGood, very good\nBad, very bad\nMeh, so so\n",
        "review\nI came, I saw, I left\nNo, no, never\n",
    ],
)
def test_the_first_row_is_the_header_whatever_stands_below(read, content):
    header, *lines = content.splitlines()
    assert [(",".join(row), ",".join(row.values())) for row in read("a.csv", content)] == [(header, x) for x in lines]


@pytest.mark.parametrize(
    "content",
    [
        "change name,question\nwhere is my card,card\nis it free,question\n",
        "where is my card,card\nclose the account,account\ntext,question\nmy card is lost,card\n",
        "where is my card\nclose the account\ntext\nmy card is lost\n",
        "1,Loved it a lot\n0,Hated it all\n1,Fine by me\n",
        "17,pos,Loved it a lot\n18,neg,Hated it all\n19,pos,Fine by me\n",
    ],
)
def test_the_advice_for_a_file_without_a_header_gives_every_row(read, content):
    with pytest.raises(UserError, match="has no header") as refusal:
        read("a.csv", content)
    rows = read("a.csv", content, columns=re.search(r"as --columns (\S+)\.", str(refusal.value))[1])
    assert len(rows) == content.count("\n")
    assert " " in rows[0]["text"]
    assert len({row.get("label") for row in rows}) < len(rows)


def test_only_the_very_names_make_a_header(account):
    rows, _, ledger = account("a.csv", "change name,question\nwhere is my card,card\n", columns="text,label")
    assert (len(rows), ledger.lines) == (2, {})
    rows, _, ledger = account("a.csv", "good,1\nbad,0\nText,Label\nfine,1\n", columns="text,label")
    assert (len(rows), ledger.lines) == (3, {"repeated_header": 1})


def test_one_name_in_columns_does_not_glue_a_table_into_texts(read):
    with pytest.raises(UserError, match="has 2 columns, but --columns names 1"):
        read("a.csv", "text,label\ngood,1\n", columns="text")


@pytest.mark.parametrize("again", ["text,label", "\ufefftext,label", '\ufeff"text","label"', "Text, Label"])
def test_a_repeated_header_is_no_row(read, again):
    assert [row["text"] for row in read("a.csv", f"text,label\na,1\n{again}\ntext,2\n")] == ["a", "text"]


def test_a_repeated_header_in_another_order_is_refused(read):
    with pytest.raises(UserError, match="row 2 is the header again"):
        read("a.csv", "text,label\na,1\nlabel,text\n2,b\n")


STRAY = 'text,label\ngood,1\n"Best film,0\nmeh,0\nanother one,1\nthe screen is 12",1\nlast row,0\n'


def test_a_field_that_swallowed_rows_is_named(account):
    rows, _, ledger = account("a.csv", STRAY)
    assert len(rows) == 3
    assert re.fullmatch(r"In a\.csv, a quoted field swallowed 3 lines that look like rows.* row 2.*", *ledger.notes)
    assert len(account("a.csv", STRAY, quoting="none")[0]) == 6
    assert not account("a.csv", STRAY, quoting="csv")[2].notes
    assert account("a.csv", 'id;text\n1;"Best\n2;size 12"\n')[2].notes
    assert not account("a.csv", 'text,label\n"Dear Ann,\nthanks",1\n"Well, yes\nand no",0\n')[2].notes


def test_quoting_none_is_not_advised_where_fields_need_their_quotes(read):
    with pytest.raises(UserError, match="--quoting none"):
        read("a.csv", 'text,label\n"Best" film,1\n')
    with pytest.raises(UserError, match=r"does not close it\. Mend"):
        read("a.csv", 'text,label\n"Good, and cheap",1\n"Best" film,1\n')


@pytest.mark.parametrize("lead", ["{n}\t", "7-{n}\t{n}0\t", "doc1\t{n}\t"])
def test_the_tokens_of_a_numbered_conll_file_are_its_words(read, lead):
    content = "".join(f"{lead.format(n=n)}{line}\n" for n, line in enumerate(["Acme\tB-ORG", "left\tO"], 1))
    assert read("a.conll", content) == [{"tokens": ["Acme", "left"], "tags": ["B-ORG", "O"]}]


@pytest.mark.parametrize("content", ["1\tAcme\n2\tleft\n", "1\tAcme\tPROPN\t_\n2\tleft\tVERB\t_\n", "Acme\nleft\n"])
def test_conll_without_tags_is_refused(read, content):
    with pytest.raises(UserError, match="has no tags"):
        read("a.conll", content)


ROWS = [{"text": "a b", "label": 1}, {"text": "c d", "label": 0}]


@pytest.mark.parametrize(
    ("whole", "options"),
    [
        ({"columns": ["text", "label"], "index": [0, 1], "data": [["a b", 1], ["c d", 0]]}, {}),
        ({"0": ROWS[0], "1": ROWS[1]}, {}),
        ({"text": ["a b", "c d"], "label": [1, 0]}, {}),
        ([["a b", 1], ["c d", 0]], {"columns": "text,label"}),
    ],
)
def test_each_layout_of_a_data_frame_gives_its_rows(read, whole, options):
    assert read("a.json", json.dumps(whole), **options) == ROWS


@pytest.mark.parametrize(
    ("name", "content"),
    [
        *((name, "") for name in ("a.parquet", "a.arrow", "a.xlsx", "a.csv.gz", "a.jsonl.zst")),
        *(("a.json", text) for text in ("[]", "{}", '{"data": []}', '{"columns": ["text"], "index": [], "data": []}')),
        *(("a.csv", text) for text in ("text,label", '""\n', "\ufeff", "Export\n\nid,body\n")),
        ("a.txt", "text\tlabel\n"),
    ],
)
def test_an_export_without_rows_has_none(read, name, content):
    assert read(name, content) == []


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_byte_order_mark_outranks_the_option(read, encoding):
    assert read("a.csv", "text\ncafé\n".encode(encoding), encoding="cp1252") == [{"text": "café"}]


def test_an_encoding_is_neither_obeyed_nor_advised_where_it_would_garble(read):
    with pytest.raises(UserError, match=r"a\.txt is UTF-8 text"):
        read("a.txt", "café\n", encoding="cp1252")
    with pytest.raises(UserError, match=r"line 2: .*Mend the line"):
        read("a.txt", "café\n".encode() + "a naïve one\n".encode("cp1252"))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "text,email\nfine,ann@example.com\na, b,bob@example.com\n"),
        ("a.csv", 'text,email\n"open,bob@example.com\n'),
        ("a.jsonl", '{"text": "a", "email": "x"}\n{"text": 5, "email": "bob@example.com"}\n'),
        ("a.json", '[{"text": "a", "email": "x"}, {"email": "bob@example.com", oops}]'),
    ],
)
def test_a_bad_row_holds_no_dropped_value(account, name, content):
    (row,) = account(name, content, drop_columns="email", bad_rows="skip")[1]
    assert row.text == WITHHELD
    assert "bob" not in row.reason


@pytest.mark.parametrize(
    "content",
    [
        "It was a fine film.,bob@example.com\nIt was much too long.,bob@example.com\n",
        'text,email\n"Best film,bob@example.com\nsize 12",ann@example.com\n',
    ],
)
def test_a_dropped_value_reaches_no_message_and_no_text(read, content):
    with pytest.raises(UserError) as refusal:
        read("a.csv", content, drop_columns="email")
    assert "bob" not in str(refusal.value)


def test_several_fasttext_labels_are_marked_in_the_schema(save):
    def table(content, **options):
        reading = ReadOptions(**options)
        return next(read_tables(discover(save("a.txt", content), reading).files[0], reading))

    single, several = table("one __label__a\n"), table("__label__a __label__b two\n")
    assert single.schema.metadata is None
    for schemas in ((single.schema, several.schema), (several.schema, single.schema)):
        assert conform(single, unify(dict(zip("ab", schemas, strict=True)))).schema.metadata == {MULTILABEL: b"label"}
    assert table("__label__a __label__b two\n", columns="tags,body").schema.metadata == {MULTILABEL: b"tags"}
    assert table("__label__a __label__b two\n", drop_columns="label").schema.metadata is None
