# /// script
# dependencies = ["gguf", "huggingface_hub"]
# ///
"""Downloads SmolLM2 and writes it as 8-bit GGUF. llama.cpp's own converter would need PyTorch."""

import json
import struct
import sys
import tempfile
from pathlib import Path

import gguf
import numpy as np
from huggingface_hub import snapshot_download

MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
SETTINGS = ["config.json", "tokenizer.json", "tokenizer_config.json"]


def add_shape(writer, config):
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])


def add_tokenizer(writer, config, tokenizer, chat_template):
    vocabulary = tokenizer["model"]["vocab"]
    special = {token["id"] for token in tokenizer["added_tokens"] if token["special"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(sorted(vocabulary, key=vocabulary.get))
    writer.add_token_types([3 if index in special else 1 for index in range(len(vocabulary))])
    writer.add_token_merges(
        [each if isinstance(each, str) else " ".join(each) for each in tokenizer["model"]["merges"]]
    )
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(chat_template)


def read_tensors(path):
    """Each tensor of a bfloat16 safetensors file, as float32."""
    raw = np.memmap(path, np.uint8, "r")
    start = 8 + struct.unpack("<Q", raw[:8])[0]
    for key, entry in json.loads(bytes(raw[8:start])).items():
        if key != "__metadata__":
            first, last = (start + offset for offset in entry["data_offsets"])
            widened = raw[first:last].view(np.uint16).astype(np.uint32) << 16
            yield key, widened.view(np.float32).reshape(entry["shape"])


def add_weights(writer, config, path):
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    eight_bits = gguf.GGMLQuantizationType.Q8_0
    for key, tensor in read_tensors(path):
        if count := heads.get(key.split(".")[-2]):  # llama.cpp wants the two rotary halves of each head interleaved
            tensor = tensor.reshape(count, 2, -1, tensor.shape[1]).transpose(0, 2, 1, 3).reshape(tensor.shape)
        name = names.get_name(key, try_suffixes=(".weight",))
        if tensor.ndim == 1:
            writer.add_tensor(name, np.array(tensor))
        else:
            writer.add_tensor(name, gguf.quants.quantize(np.array(tensor), eight_bits), raw_dtype=eight_bits)


def main(target):
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        folder = Path(snapshot_download(MODEL, local_dir=scratch, allow_patterns=[*SETTINGS, "model.safetensors"]))
        config, tokenizer, tokenizer_config = (json.loads((folder / name).read_bytes()) for name in SETTINGS)
        writer = gguf.GGUFWriter(folder / target.name, "llama")
        add_shape(writer, config)
        add_tokenizer(writer, config, tokenizer, tokenizer_config["chat_template"])
        add_weights(writer, config, folder / "model.safetensors")
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()
        (folder / target.name).rename(target)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
