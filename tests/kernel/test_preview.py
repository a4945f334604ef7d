import re
from pathlib import Path

import pytest

from pipelines.cli import main
from varitext import Augmenter

TICKETS = str(Path(__file__).parents[2] / "examples/tickets.csv")


def test_it_shows_the_copies_that_a_run_would_make(capsys):
    assert main(["preview", TICKETS, "--rows", "1", "--only", "label=returns", "--no-filter"]) == 0
    original, *lines = capsys.readouterr().out.strip().splitlines()
    assert original == "The jacket is too small, and I would like a bigger one."
    shown = [re.sub(r"\[-.*?-\]|\{\+|\+\}", "", line.split(maxsplit=2)[2]) for line in lines if "kept" in line]
    assert shown == Augmenter(no_filter=True).augment([original])["text"].to_pylist()[1:]


def test_rejected_copies_come_with_the_reason(capsys):
    assert main(["preview", TICKETS, "--rows", "2", "--min-similarity", "0.97", "--attempts", "1"]) == 0
    assert re.search(r"dropped 0\.\d\d \w+ .*\(below threshold\)", capsys.readouterr().out)


def test_text_cannot_steer_the_terminal(tmp_path, capsys):
    (tmp_path / "a.csv").write_text("text\n\x1b[2J a big red car\n")
    assert main(["preview", str(tmp_path / "a.csv"), "--no-filter", "--color", "always"]) == 0
    shown = capsys.readouterr().out
    assert "\x1b[2J" not in shown and r"\x1b[2J" in shown and "\x1b[1;32m" in shown


def test_flags_win_over_the_recipe(tmp_path, capsys):
    (tmp_path / "r.toml").write_text(f"inputs = ['{TICKETS}']\nno-filter = true\nedits = ['shuffle']\ncopies = 9\n")
    assert main(["preview", "--recipe", str(tmp_path / "r.toml"), "--copies", "2", "--rows", "1"]) == 0
    assert re.findall(r"kept +(\w+)", capsys.readouterr().out) == ["shuffle", "shuffle"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["prevew"], "Did you mean preview"),
        (["preview", TICKETS, "--strenght", "1"], "Did you mean --strength"),
        (["preview", TICKETS, "--copies", "many"], "--copies"),
        (["preview", TICKETS, "--no-filter", "--min-similarity", "0.5"], "not allowed with"),
        (["preview", TICKETS, "--no-filter", "--only", "label=biling"], "No row would get copies"),
        (["preview", TICKETS, "--text-column", "txt"], "Did you mean text"),
        (["preview", "--recipe", "absent.toml"], "absent.toml cannot be read"),
        (["preview"], "No input"),
    ],
)
def test_a_mistake_is_one_message_and_exit_2(arguments, message, capsys):
    assert main(arguments) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


def test_a_file_without_the_text_column_is_refused_by_name(tmp_path, capsys):
    (tmp_path / "a.csv").write_text("text,label\na big red car,x\n")
    (tmp_path / "b.csv").write_text("note\na good long film\n")
    assert main(["preview", str(tmp_path), "--no-filter"]) == 2
    assert "b.csv has no column 'text'" in capsys.readouterr().err
