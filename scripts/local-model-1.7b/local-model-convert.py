"""Convert a SmolLM2 checkpoint to an 8-bit GGUF file: local-model-convert.py DIR OUT."""

import json
import sys
from pathlib import Path

import gguf
import numpy as np

source, out = Path(sys.argv[1]), sys.argv[2]
config = json.loads((source / "config.json").read_text(encoding="utf-8"))
tokenizer = json.loads((source / "tokenizer.json").read_text(encoding="utf-8"))
heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
Q8_0 = gguf.GGMLQuantizationType.Q8_0

writer = gguf.GGUFWriter(out, "llama")
writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
writer.add_block_count(config["num_hidden_layers"])
writer.add_context_length(config["max_position_embeddings"])
writer.add_embedding_length(config["hidden_size"])
writer.add_feed_forward_length(config["intermediate_size"])
writer.add_head_count(heads["q_proj"])
writer.add_head_count_kv(heads["k_proj"])
writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
writer.add_rope_freq_base(config["rope_theta"])

vocab = tokenizer["model"]["vocab"]
tokens = sorted(vocab, key=vocab.get)
special = {token["content"] for token in tokenizer["added_tokens"]}
writer.add_tokenizer_model("gpt2")
writer.add_tokenizer_pre("smollm")
writer.add_token_list(tokens)
writer.add_token_types([gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in tokens])
writer.add_token_merges(tokenizer["model"]["merges"])
writer.add_bos_token_id(config["bos_token_id"])
writer.add_eos_token_id(config["eos_token_id"])
writer.add_add_bos_token(False)

# A safetensors file is an 8-byte length, a JSON index of that length, then the raw data.
raw = np.memmap(source / "model.safetensors", mode="r")
size = int.from_bytes(raw[:8].tobytes(), "little")
index, data = json.loads(raw[8 : 8 + size].tobytes()), raw[8 + size :]
index.pop("__metadata__", None)
names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])

for name, entry in index.items():
    assert entry["dtype"] == "BF16", f"{name}: expected BF16, found {entry['dtype']}"
    bits = data[slice(*entry["data_offsets"])].view(np.uint16).astype(np.uint32)
    weight = (bits << 16).view(np.float32).reshape(entry["shape"])
    if n := heads.get(name.split(".")[-2]):
        # llama.cpp's rotary embedding pairs adjacent rows; the checkpoint pairs a head's halves.
        weight = weight.reshape(n, 2, -1, weight.shape[1]).swapaxes(1, 2).reshape(weight.shape)
    target = names.get_name(name, try_suffixes=(".weight",))
    if weight.ndim == 1:
        writer.add_tensor(target, weight)
    else:
        writer.add_tensor(target, gguf.quantize(weight, Q8_0), raw_dtype=Q8_0)

writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
writer.close()
