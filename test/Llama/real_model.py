# REQUIRES: llama, real-model
# RUN: rm -rf %t && mkdir %t && cd %t && %python %s
"""SmolLM2-135M-Instruct in Q4_K_M has the same perplexity with the plugin as without."""

import json
import pydoc_data.topics
import re

import gguf
import numpy as np
from safetensors.numpy import load_file

from checkpoints import download_smollm
from llama import decode, finish_gguf

# A prompt in bf16, then batches in q8.
BATCHES = [256, 256, 16, 1]


def convert(path):
    config = json.loads(download_smollm("config.json").read_text())
    layers, heads = config["num_hidden_layers"], config["num_attention_heads"]
    head_size = config["hidden_size"] // heads
    writer = gguf.GGUFWriter(path, "llama")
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
    for name, tensor in load_file(download_smollm("model.safetensors")).items():
        values = tensor.astype(np.float32)
        if re.search("[qk]_proj", name):
            # llama.cpp rotates neighbours, and transformers the two halves of a head.
            halves = values.reshape(-1, 2, head_size // 2, values.shape[1])
            values = halves.swapaxes(1, 2).reshape(values.shape)
        writer.add_tensor(names.get_name(name, [".weight"]), values)
    finish_gguf(writer)


def tokenize(text):
    """Takes the longest token each time, which is near enough to the model's own merges."""
    vocabulary = json.loads(download_smollm("vocab.json").read_text())
    words = re.findall(r"[!-~]+", text)
    longest_first = sorted(vocabulary, key=len, reverse=True)
    pieces = re.findall("|".join(map(re.escape, longest_first)), "Ġ".join(words))
    return [vocabulary[piece] for piece in pieces]


def get_perplexity(tokens, **options):
    commands = ["load m model.gguf 99 0"]
    for part in np.split(tokens[:-1], np.cumsum(BATCHES)[:-1]):
        commands.append(f"decode m 1 {len(part)} {' '.join(map(str, part))}")
    logits, printed = decode(*commands, **options)
    logits = logits.reshape(sum(BATCHES), -1).astype(np.float64)
    losses = np.logaddexp.reduce(logits, axis=1) - logits[np.arange(len(logits)), tokens[1:]]
    return np.exp(losses.mean()), printed


convert("f32.gguf")
decode("quantize f32.gguf model.gguf", plugin=False)
tokens = np.array(tokenize(pydoc_data.topics.topics["objects"])[: sum(BATCHES) + 1])
want, _ = get_perplexity(tokens, plugin=False)
got, printed = get_perplexity(tokens)
print(f"perplexity {got:.4f} with the plugin, {want:.4f} without")
assert " of bf16" in printed and " of q8" in printed and " leaves " not in printed, printed
assert want < 40, "the model must read English"
assert got != want and abs(got / want - 1) < 0.005
