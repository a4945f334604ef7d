import dataclasses
import os
import subprocess
import sys
import textwrap

import pyarrow.parquet as pq
import pytest
from apache_beam.internal import pickler

from varitext import Augmenter, UserError, WordEdit
from varitext.config.options import Options, option


def test_an_edit_defined_in_python_has_options_and_reaches_another_process():
    @dataclasses.dataclass(frozen=True)
    class Stutters(Options):
        times: int = option(1, "repeats")

    class Stutter(WordEdit, name="stutter"):
        option_class = Stutters

        def replace(self, word, rng):
            return f"{word[0]}-" * self.options.times + word

    augmenter = Augmenter(edits="stutter", edit_option="stutter.times=2", strength=1, no_filter=True)
    assert augmenter.augment(["Cars are not 4 me"])["text"].to_pylist()[1:] == ["C-c-cars a-a-are not 4 m-m-me"]
    program = (
        "import sys; from apache_beam.internal import pickler;"
        "print(pickler.loads(sys.stdin.read()).augment(['go'])['text'][1])"
    )
    assert subprocess.check_output([sys.executable, "-c", program], input=pickler.dumps(augmenter)).strip() == b"g-g-go"
    with pytest.raises(UserError, match=r"The options of stutter are: stutter\.times"):
        Augmenter(edits="stutter", edit_option="stutter.time=2")


def test_an_edit_from_an_entry_point_runs_in_the_job(tmp_path):
    (tmp_path / "mine-1.dist-info").mkdir()
    (tmp_path / "mine-1.dist-info/METADATA").write_text("Metadata-Version: 2.1\nName: mine\nVersion: 1\n")
    (tmp_path / "mine-1.dist-info/entry_points.txt").write_text("[varitext.edits]\nbritish = mine\n")
    source = """
        import varitext
        class British(varitext.WordEdit, name="british"):
            def replace(self, word, rng):
                return {"truck": "lorry", "elevator": "lift"}.get(word)
        """
    (tmp_path / "mine.py").write_text(textwrap.dedent(source))
    (tmp_path / "in.txt").write_text("We took an elevator\n")
    command = [
        sys.executable,
        "-m",
        "pipelines.cli",
        "run",
        "in.txt",
        "--output",
        "out",
        "--edits",
        "british",
        "--no-filter",
    ]
    subprocess.run(
        command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])}, check=True
    )
    assert pq.read_table(tmp_path / "out/augmented")["text"].to_pylist() == ["We took a lift"]
