import io
import json
import shutil

import pytest

from varitext.models.hub import find_model

SENTENCES = [
    "The parcel arrived late.",
    "The box was torn.",
    "My card does not work.",
    "The film was boring.",
    "Das Paket kam spät an.",
]


@pytest.fixture(scope="session")
def on_one_thread():
    """Runs many small steps of torch, whose threads would wait minutes for each other on a busy machine."""
    from varitext.models.lanes import Lanes

    lane = Lanes([None], 0)
    return lambda work, items: list(lane.map(work, items))


@pytest.fixture(scope="session")
def tiny_masked(tmp_path_factory):
    """Saves a small masked model with random weights, and returns its folder."""
    import tokenizers
    import torch
    import transformers

    def build(kind="bert", tokens="wordpiece"):
        folder = tmp_path_factory.mktemp("masked")
        if tokens == "wordpiece":
            tokenizer = tokenizers.Tokenizer.from_file(
                str(find_model("sentence-transformers/all-MiniLM-L6-v2").folder / "tokenizer.json")
            )
        else:
            trained = tokenizers.ByteLevelBPETokenizer() if tokens == "bpe" else tokenizers.SentencePieceBPETokenizer()
            special = ["[PAD]", "[CLS]", "[SEP]", "[MASK]", "<unk>"]
            trained.train_from_iterator(SENTENCES * 2, 500, special_tokens=special, show_progress=False)
            tokenizer = tokenizers.Tokenizer.from_str(trained.to_str())
            tokenizer.post_processor = tokenizers.processors.BertProcessing(("[SEP]", 2), ("[CLS]", 1))
        transformers.PreTrainedTokenizerFast(
            tokenizer_object=tokenizer, mask_token="[MASK]", pad_token="[PAD]"
        ).save_pretrained(folder)
        torch.manual_seed(0)
        shape = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
        shape |= {"max_position_embeddings": 34, "initializer_range": 0.3, "pad_token_id": 0}
        config = transformers.AutoConfig.for_model(kind, vocab_size=tokenizer.get_vocab_size(), **shape)
        transformers.AutoModelForMaskedLM.from_config(config).save_pretrained(folder)
        return folder

    return build


@pytest.fixture(scope="session")
def tiny_marian(tmp_path_factory, on_one_thread):
    """A folder laid out as OPUS-MT's are, with a model that has half learnt to answer each sentence with the next."""
    import sentencepiece
    import torch
    import transformers

    folder, pieces = tmp_path_factory.mktemp("marian"), io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(SENTENCES), model_writer=pieces, vocab_size=60, hard_vocab_limit=False, minloglevel=2
    )
    model = sentencepiece.SentencePieceProcessor(model_proto=pieces.getvalue())
    tokens = ["</s>", "<unk>", *map(model.id_to_piece, range(3, len(model))), "<pad>"]
    (folder / "source.spm").write_bytes(pieces.getvalue())
    shutil.copyfile(folder / "source.spm", folder / "target.spm")
    (folder / "vocab.json").write_text(json.dumps({token: index for index, token in enumerate(tokens)}))
    (folder / "tokenizer_config.json").write_text(json.dumps({"source_lang": "en", "target_lang": "en"}))
    torch.manual_seed(0)
    sizes = {"layers": 2, "attention_heads": 2, "ffn_dim": 16}
    config = transformers.MarianConfig(
        vocab_size=len(tokens),
        d_model=16,
        max_position_embeddings=128,
        init_std=0.2,
        dropout=0,
        eos_token_id=0,
        forced_eos_token_id=None,
        pad_token_id=len(tokens) - 1,
        decoder_start_token_id=len(tokens) - 1,
        **{f"{side}_{name}": size for side in ("encoder", "decoder") for name, size in sizes.items()},
    )
    network = transformers.MarianMTModel(config)
    ids = [[*map(tokens.index, model.encode(text, out_type=str)), 0] for text in SENTENCES]
    ids = torch.nn.utils.rnn.pad_sequence(list(map(torch.tensor, ids)), batch_first=True, padding_value=-100)
    optimiser = torch.optim.Adam(network.parameters(), 0.03)

    def step(_):
        optimiser.zero_grad()
        network(ids.clamp(0), attention_mask=ids >= 0, labels=ids.roll(-1, 0)).loss.backward()
        optimiser.step()

    on_one_thread(step, range(80))
    network.save_pretrained(folder)
    return folder
