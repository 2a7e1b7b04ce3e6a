"""SmolLM2-135M-Instruct, the real model of the opt-in tests."""

import json
import os
import re
import urllib.request
from pathlib import Path

import gguf
import numpy as np
from safetensors.numpy import load_file

from checkpoints import finish_gguf


def download(name):
    """One of its files, into the current folder."""
    hub = os.environ.get("HF_ENDPOINT", "https://huggingface.co")
    url = f"{hub}/HuggingFaceTB/SmolLM2-135M-Instruct/resolve/main/{name}"
    return Path(urllib.request.urlretrieve(url, name)[0])


def write_as_gguf(path, choose_type=lambda name: gguf.GGMLQuantizationType.F32):
    """With llama.cpp's names and order of rows, and no tokenizer."""
    config = json.loads(download("config.json").read_text())
    layers, heads = config["num_hidden_layers"], config["num_attention_heads"]
    head_size = config["hidden_size"] // heads
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_name("SmolLM2")
    writer.add_block_count(layers)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads)
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_vocab_size(config["vocab_size"])
    writer.add_tokenizer_model("none")
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, layers)
    for name, tensor in load_file(download("model.safetensors")).items():
        values = tensor.astype(np.float32)
        if re.search("[qk]_proj", name):
            # llama.cpp rotates neighbours, and transformers the two halves of a head.
            halves = values.reshape(-1, 2, head_size // 2, values.shape[1])
            values = halves.swapaxes(1, 2).reshape(values.shape)
        kind = choose_type(name) if values.ndim == 2 else gguf.GGMLQuantizationType.F32
        data = gguf.quantize(values, kind)
        writer.add_tensor(names.get_name(name, [".weight"]), data, raw_dtype=kind)
    finish_gguf(writer)
