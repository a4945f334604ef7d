import html
import math
import os
import re
import shutil
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

import varitext
from pipelines.cli import main
from varitext.pages import charts
from varitext.report.tally import EDGES, Tally

MARKUP = '</div></svg><script>document.title="ran"</script><img src=x onerror="document.title=1"> &amp; "quoted"'


@pytest.fixture(scope="module")
def marked_up_output(output_of):
    columns = {
        "<i>one</i>": [f"the large house {MARKUP} stands here", "an unbroken word " + "x" * 3000, None],
        "two": [
            "a second text goes with it",
            "مرحبا بالعالم \u202e and more\x00 words",
            "only this side has some words",
        ],
        "label": [MARKUP, "<b>bold</b>", None],
    }
    return output_of(columns, "--text-column", "<i>one</i>", "--text-column", "two", "--protect", "<u>kept</u>")


def report(folder, tmp_path):
    assert main(["report", str(folder), "--output", str(tmp_path / "new" / "page.html")]) == 0
    return (tmp_path / "new" / "page.html").read_text(encoding="utf-8")


def test_the_tally_over_slices_is_that_of_the_whole_output(filtered_output):
    dataset = varitext.load(filtered_output)
    tally, rows = Tally(dataset), dataset.to_pandas().set_index("aug_id")
    copies = rows[rows.aug_kind == "augmented"]
    assert len(dataset.parts) > 2
    assert [sample.id for sample in tally.nearest.samples] == list(copies.aug_similarity.nsmallest(12).index)
    for sample in tally.nearest.samples:
        assert sample.texts == [(rows.text[rows.aug_parent[sample.id]], rows.text[sample.id])]
    for edit, group in copies.groupby(copies.aug_edits.str[0]):
        assert tally.similarity[edit].sum() == len(group)
        assert tally.similarity[edit][EDGES[:-1] >= 0.9].sum() == (group.aug_similarity >= 0.9).sum()
        assert {sample.id for sample in tally.by_edit[edit].samples} <= set(group.index)
    for label, group in copies.groupby("label"):
        assert tally.classes[label] == pytest.approx(
            [12, len(group), 12 - group.aug_weight.sum(), group.aug_weight.sum()]
        )


def test_the_page_gives_the_runs_figures(filtered_output, tmp_path):
    page, counts = report(filtered_output, tmp_path), varitext.load(filtered_output).snapshot.manifest.counts
    kept, drawn = counts["kept/dropout"], sum(count for key, count in counts.items() if key.endswith("/dropout"))
    assert f" dropout {drawn} {kept} {kept / drawn:.1%} " in re.sub(r"(<[^>]*>)+", " ", page)
    assert all(part in page for part in ("threshold 0.8", "Nearest the threshold", "<del>", "<ins>", "billing"))
    assert page == report(filtered_output, tmp_path)


def test_users_text_stays_text(marked_up_output, tmp_path):
    page = report(marked_up_output, tmp_path)
    assert not re.search(r"<(script|img|i|u)\b|<b>bold|\x00", page)
    assert all(html.escape(text) in page for text in (MARKUP, "<i>one</i>", "<u>kept</u>"))
    assert "The filter was off" in page


def test_tagged_tokens_are_shown_as_texts(output_of):
    columns = {"tokens": [["Ann", "left", "early"]], "tags": [["B-PER", "O", "O"]]}
    tally = Tally(varitext.load(output_of(columns, "--text-column", "tokens", "--tags-column", "tags")))
    assert tally.by_edit["shuffle"].samples[0].texts == [("Ann left early", "Ann early left")]


def test_an_output_with_no_copies(output_of, tmp_path):
    folder = output_of({"text": ["42", None]})
    assert "<b>0</b>copies" in report(folder, tmp_path)
    assert len(varitext.load(folder).to_arrow()) == len(list(varitext.load(folder).to_torch())) == 2


def test_the_page_stays_small_and_shows_a_late_edit(output_of, tmp_path, monkeypatch):
    monkeypatch.setattr("varitext.report.tally._MOST_CLASSES", 300)
    texts = ["1 " * 3000 + "the large house stands here"] * 400
    folder = output_of({"text": texts, "label": list(range(400))}, "--edits", "dropout", "--strength", 0)
    page, classes = report(folder, tmp_path), Tally(varitext.load(folder)).classes
    assert (len(classes), sum(values[0] for values in classes.values())) == (301, 400)
    assert len(page) < 100_000
    assert "<del>" in page


def test_no_other_file_is_overwritten(tickets_output, tmp_path, capsys):
    (tmp_path / "corpus.csv").write_text("text\nmine\n")
    for target, message in (("corpus.csv", "not named like"), (".", "is a folder"), ("corpus.csv/a.html", "cannot be")):
        assert main(["report", str(tickets_output), "--output", str(tmp_path / target)]) == 2
        assert message in capsys.readouterr().err
    assert (tmp_path / "corpus.csv").read_text() == "text\nmine\n"


@given(st.text(), st.lists(st.floats(-(2**40), 2**40, width=32) | st.just(math.nan), max_size=5))
def test_charts_are_well_formed_for_any_text_and_numbers(text, values):
    finite, places = [abs(value) for value in values if not math.isnan(value)], range(len(values))
    for chart in (
        charts.line_chart([charts.Series(text, places, values, values, values)], text, text, text, baseline=0),
        charts.histogram(range(len(finite) + 1), {text: finite}, text, text, text, threshold=0.5),
        charts.bars([text] * len(finite), {text: finite}, text, text),
        charts.heat_map([text], places, [values], text, text, text),
    ):
        for mark in ElementTree.fromstring(chart).iter():
            assert all(-1 <= float(mark.get(name, 0)) <= 520 for name in ("y", "cx", "cy", "width", "height"))


@pytest.mark.slow
@pytest.mark.parametrize("width", [1200, 390])
def test_in_a_browser(marked_up_output, filtered_output, tmp_path, width):
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium and not os.environ.get("CI"):
        pytest.skip("chromium is not on PATH")
    address, events = (tmp_path / "new" / "page.html").as_uri(), []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])
        tab = browser.new_page(viewport={"width": width, "height": 900})
        tab.on("request", lambda request: events.append(request.url))
        tab.on("console", lambda message: events.append(message.text))
        for folder, shown in ((marked_up_output, MARKUP), (filtered_output, "threshold 0.8")):
            report(folder, tmp_path)
            tab.goto(address)
            tab.get_by_text("Inputs and settings").click()
            assert tab.get_by_text("original_weight").is_visible()
            assert shown in tab.inner_text("main")
            assert (tab.title(), tab.locator("script, img").count()) == ("Augmentation report", 0)
            assert tab.evaluate("document.documentElement.scrollWidth") <= width
    assert events == [address, address]
