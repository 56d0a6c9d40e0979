"""Downloads a small Llama model from Hugging Face, and writes it as FOLDER/model.gguf for llama.cpp. Argument: FOLDER."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import gguf
import numpy as np
from huggingface_hub import snapshot_download
from numpy.typing import NDArray

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
REVISION = "12fd25f77366fa6b3b4b768ec3050bf629380bac"
FILES = ["config.json", "tokenizer.json", "model.safetensors"]

Weights = NDArray[np.float32]


def read_tensors(file: Path) -> Iterator[tuple[str, Weights]]:
    """Reads safetensors itself, because that package cannot give bfloat16 to numpy."""
    content = memoryview(file.read_bytes())
    header_end = 8 + int.from_bytes(content[:8], "little")
    header = json.loads(bytes(content[8:header_end]))
    header.pop("__metadata__", None)
    for name, tensor in header.items():
        if tensor["dtype"] != "BF16":
            sys.exit(f"{name} is {tensor['dtype']}, and only BF16 can be converted")
        start, end = (header_end + offset for offset in tensor["data_offsets"])
        # A bfloat16 is the upper half of a float32.
        bits = np.frombuffer(content[start:end], "<u2").astype(np.uint32) << 16
        yield name, bits.view(np.float32).reshape(tensor["shape"])


def interleave(weights: Weights, heads: int) -> Weights:
    """Hugging Face rotates each row of a head with one in its other half, and llama.cpp with the next row."""
    halves = weights.reshape(heads, 2, -1, weights.shape[1])
    return halves.swapaxes(1, 2).reshape(weights.shape)


def add_sizes(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def add_tokenizer(writer: gguf.GGUFWriter, config: dict[str, Any], tokenizer: dict[str, Any]) -> None:
    ids: dict[str, int] = tokenizer["model"]["vocab"]
    tokens = sorted(ids, key=ids.__getitem__)
    special = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens])
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def add_weights(writer: gguf.GGUFWriter, config: dict[str, Any], file: Path) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, weights in read_tensors(file):
        if name.endswith("q_proj.weight"):
            weights = interleave(weights, config["num_attention_heads"])
        elif name.endswith("k_proj.weight"):
            weights = interleave(weights, config["num_key_value_heads"])
        new_name = names.get_name(name, try_suffixes=[".weight"]) or sys.exit(f"llama.cpp has no tensor like {name}")
        writer.add_tensor(new_name, weights)


def main(folder: Path) -> None:
    folder.mkdir(parents=True)
    with TemporaryDirectory(dir=folder) as downloads:
        source = Path(snapshot_download(MODEL, revision=REVISION, allow_patterns=FILES, cache_dir=downloads, token=False))
        config = json.loads((source / "config.json").read_bytes())
        writer = gguf.GGUFWriter(folder / "model.gguf", "llama")
        add_sizes(writer, config)
        add_tokenizer(writer, config, json.loads((source / "tokenizer.json").read_bytes()))
        add_weights(writer, config, source / "model.safetensors")
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
