import shutil
import subprocess
import sys
from types import SimpleNamespace

import huggingface_hub
import pytest

from varitext import Augmenter
from varitext.config.settings import Settings
from varitext.edits import edit_class
from varitext.errors import UserError
from varitext.models import edit_files as files
from varitext.models.hub import Found, PickledWeights


def fingerprint(edit, *options):
    return edit_class(edit).fingerprint(Settings(edits=edit, edit_option=[f"{edit}.{option}" for option in options]))


def test_fingerprints_import_no_torch(tiny_masked, tiny_marian):
    options = [f"contextual.model={tiny_masked()}", "backtranslate.forward_prompt=x"]
    options += [f"backtranslate.{way}_model={tiny_marian}" for way in ("forward", "backward")]
    script = f"""
import sys
from varitext.edits import edit_class
from varitext.config.settings import Settings
settings = Settings(edits="typo,contextual,backtranslate", edit_option={options})
print(*(len(edit_class(name).fingerprint(settings)) for name in settings.edits), "torch" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "1 2 3 False\n"


@pytest.mark.parametrize("file", ["model.safetensors", "target.spm", "generation_config.json"])
def test_each_file_of_a_model_is_in_the_fingerprint(tiny_marian, tmp_path, file):
    folder = shutil.copytree(tiny_marian, tmp_path / "copy")
    options = f"forward_model={tiny_marian}", f"backward_model={folder}"
    before = fingerprint("backtranslate", *options)
    (folder / file).write_bytes((folder / file).read_bytes() + b" ")
    assert (
        before["backward_model"] == before["forward_model"] != fingerprint("backtranslate", *options)["backward_model"]
    )


def test_a_model_of_the_wrong_kind_is_refused(tiny_masked, tiny_marian):
    with pytest.raises(UserError, match="is a MarianMTModel, which fills no masks"):
        fingerprint("contextual", f"model={tiny_marian}")
    with pytest.raises(UserError, match=r"no sequence-to-sequence model.*backtranslate\.forward_model="):
        fingerprint("backtranslate", f"forward_model={tiny_masked()}")


def test_a_missing_model_names_its_option(tmp_path):
    with pytest.raises(UserError, match=r"The model .* is neither a folder nor.*contextual\.model="):
        fingerprint("contextual", f"model={tmp_path / 'absent'}")


def test_pickled_weights_are_refused(tiny_masked):
    folder = tiny_masked()
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    with pytest.raises(UserError, match="pickled weights can run code"):
        fingerprint("contextual", f"model={folder}")


def test_damaged_weights_give_a_clear_error(tiny_masked):
    folder = tiny_masked()
    (folder / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(UserError, match="cannot be loaded"):
        Augmenter(edits="contextual", edit_option=f"contextual.model={folder}", min_similarity=None).augment(["a box"])


def test_only_the_hubs_own_conversion_stands_in_for_pickled_weights(tiny_marian, tmp_path, monkeypatch):
    def resolve(name, role, revision=None):
        if not revision:
            raise PickledWeights("pickled")
        return Found(name, tiny_marian, revision)

    offers = [SimpleNamespace(num=9, author="someone", status="open")]
    monkeypatch.setattr(files, "find_model", resolve)
    monkeypatch.setattr(huggingface_hub, "cached_assets_path", lambda *_: tmp_path)
    monkeypatch.setattr(huggingface_hub, "get_repo_discussions", lambda *_, **__: iter(offers))
    with pytest.raises(PickledWeights):
        files.resolve_model("owner/model", "")
    offers.append(SimpleNamespace(num=4, author="SFconvertbot", status="open"))
    assert files.resolve_model("owner/model", "").revision == "refs/pr/4"
    offers.clear()
    assert files.resolve_model("owner/model", "").revision == "refs/pr/4"
