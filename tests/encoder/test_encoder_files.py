import json
import os
import shutil
import socket
import subprocess
import sys

import pytest
from safetensors.torch import load_file, save_file

from varitext.encoder import load_encoder
from varitext.errors import UserError
from varitext.models.hub import find_model

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
RESOLVE = """
import sys
from varitext.models.hub import UserError, find_model
for name in sys.argv[1:]:
    try:
        print(find_model(name).revision)
    except UserError as error:
        print(error)
assert "torch" not in sys.modules
"""


def python(code, *arguments, **environment):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, timeout=300)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.splitlines()


@pytest.fixture
def dead_hub():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield {"HF_ENDPOINT": f"http://127.0.0.1:{reserved.getsockname()[1]}", "NO_PROXY": "127.0.0.1"}


def test_without_a_hub_a_cached_model_resolves_and_another_is_one_message(minilm_folder, dead_hub):
    cached, absent = python(RESOLVE, MINILM, "nobody/nothing", **dead_hub)
    assert cached == find_model(minilm_folder).revision
    assert "nobody/nothing" in absent and "cannot be downloaded" in absent and "--no-filter" in absent


def test_an_interrupted_download_does_not_pass_for_a_plain_model(minilm_folder, tmp_path, dead_hub):
    repository = minilm_folder.parents[1]
    shutil.copytree(repository, tmp_path / repository.name, symlinks=True)
    (tmp_path / repository.name / "snapshots" / minilm_folder.name / "modules.json").unlink()
    [message] = python(RESOLVE, MINILM, HF_HUB_CACHE=str(tmp_path), HF_HUB_OFFLINE="1", **dead_hub)
    assert "cannot be downloaded" in message


@pytest.mark.slow
def test_a_first_download_is_silent_and_takes_only_what_is_needed(tmp_path):
    assert python(RESOLVE, MINILM, HF_HUB_CACHE=str(tmp_path)) == [find_model(MINILM).revision]
    names = {path.name for path in tmp_path.glob("*/snapshots/**/*") if path.is_file()}
    assert {name for name in names if not name.endswith(".json")} == {"model.safetensors"}


@pytest.mark.slow
def test_loading_is_silent_and_bert_needs_no_transformers(tiny_model):
    code = "import sys, varitext.encoder as e; e.load_encoder(sys.argv[1]); print('transformers' in sys.modules)"
    assert python(code, MINILM) == ["False"]
    assert python(code, tiny_model("roberta")) == ["True"]


def test_a_folders_revision_follows_its_contents(tiny_model, tmp_path):
    folder = tiny_model()
    revision = find_model(folder).revision
    copy = shutil.copytree(folder, tmp_path / "copy", copy_function=shutil.copyfile)
    (copy / "README.md").write_text("notes")
    assert find_model(copy).revision == revision
    weights = load_file(folder / "model.safetensors")
    save_file({name: tensor * 2 for name, tensor in weights.items()}, copy / "model.safetensors")
    assert find_model(copy).revision != revision


def drop_a_layer(folder):
    weights = load_file(folder / "model.safetensors")
    save_file({name: weights[name].clone() for name in weights if "layer.1." not in name}, folder / "model.safetensors")


def write(name, content):
    return lambda folder: (folder / name).write_text(json.dumps(content))


@pytest.mark.parametrize(
    ("kind", "damage", "message"),
    [
        ("bert", lambda folder: (folder / "model.safetensors").rename(folder / "pytorch_model.bin"), "pickled"),
        ("bert", lambda folder: (folder / "tokenizer.json").unlink(), "no tokenizer.json"),
        ("bert", lambda folder: (folder / "config.json").unlink(), "no config.json"),
        ("bert", lambda folder: os.truncate(folder / "model.safetensors", 999), "cannot be loaded"),
        ("bert", lambda folder: (folder / "modules.json").write_text("[{"), "cannot be read"),
        ("bert", write("modules.json", [{"path": "", "type": "my.Router"}]), "cannot run: Router"),
        ("bert", write("modules.json", [{"path": "../tiny", "type": "Transformer"}]), "outside its own folder"),
        ("bert", write("config.json", {"auto_map": {"AutoModel": "mine.Model"}}), "code of its own"),
        ("bert", drop_a_layer, "lack.*layer.1"),
        ("roberta", drop_a_layer, "lack.*layer.1"),
    ],
)
def test_a_folder_that_cannot_be_used_says_why(tiny_model, kind, damage, message):
    folder = tiny_model(kind)
    damage(folder)
    with pytest.raises(UserError, match=message):
        load_encoder(str(folder), "cpu")


@pytest.mark.parametrize("name", ["", "./no/such/folder", "two words"])
def test_neither_a_folder_nor_a_name(name):
    with pytest.raises(UserError, match="neither a folder nor a model's name"):
        find_model(name)


@pytest.mark.slow
def test_a_forked_data_loader_can_embed():
    code = """
import sys, torch, varitext.encoder
encoder = varitext.encoder.load_encoder(sys.argv[1], "cpu")
loader = torch.utils.data.DataLoader(
    ["after the fork"], collate_fn=encoder.embed, num_workers=1, timeout=120, multiprocessing_context="fork"
)
print(abs(next(iter(loader)) - encoder.embed(["after the fork"])).max() < 1e-5)
"""
    assert python(code, MINILM) == ["True"]


def test_no_kernels_are_taken_from_the_hub(tiny_model):
    from varitext.models.pretrained import load_network

    assert not load_network("AutoModel", tiny_model("roberta")).train().use_kernels
