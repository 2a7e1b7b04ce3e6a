# REQUIRES: llama, real-model
# RUN: rm -rf %t && mkdir %t && cd %t && %python %s
"""The plugin keeps the perplexity of SmolLM2-135M-Instruct in Q4_K_M.

ggml's CPU kernels round every activation to 8 bits. On a text as short as the simulator can take,
that alone moves the perplexity by about 0.5%, differently for each batch size. So they only bound
ours from above, and the bound on both sides is llama.cpp's on the same weights in f32.
"""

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


def widen(source, path):
    """The same weights, dequantized."""
    reader, writer = gguf.GGUFReader(source), gguf.GGUFWriter(path, "llama")
    for key, field in reader.fields.items():
        if key.startswith(("llama.", "tokenizer.")):
            writer.add_key_value(key, field.contents(), field.types[0])
    for tensor in reader.tensors:
        writer.add_tensor(tensor.name, gguf.dequantize(tensor.data, tensor.tensor_type))
    finish_gguf(writer)


def tokenize(text):
    """Takes the longest token each time, which is near enough to the model's own merges."""
    vocabulary = json.loads(download_smollm("vocab.json").read_text())
    words = re.findall(r"[!-~]+", text)
    longest_first = sorted(vocabulary, key=len, reverse=True)
    pieces = re.findall("|".join(map(re.escape, longest_first)), "Ġ".join(words))
    return [vocabulary[piece] for piece in pieces]


def get_perplexity(model, tokens, **options):
    commands = [f"load m {model} 99 0"]
    for part in np.split(tokens[:-1], np.cumsum(BATCHES)[:-1]):
        commands.append(f"decode m 1 {len(part)} {' '.join(map(str, part))}")
    logits, printed = decode(*commands, **options)
    logits = logits.reshape(sum(BATCHES), -1).astype(np.float64)
    losses = np.logaddexp.reduce(logits, axis=1) - logits[np.arange(len(logits)), tokens[1:]]
    return np.exp(losses.mean()), printed


convert("f32.gguf")
decode("quantize f32.gguf model.gguf", plugin=False)
tokens = np.array(tokenize(pydoc_data.topics.topics["objects"])[: sum(BATCHES) + 1])
widen("model.gguf", "widened.gguf")
exact, _ = get_perplexity("widened.gguf", tokens, plugin=False)
plain, _ = get_perplexity("model.gguf", tokens, plugin=False)
got, printed = get_perplexity("model.gguf", tokens)
print(f"perplexity {got:.4f} with the plugin, {plain:.4f} without, {exact:.4f} in f32")
assert " of bf16" in printed and " of q8" in printed and " leaves " not in printed, printed
assert exact < 40, "the model must read English"
assert got != plain and got / plain < 1.005 and abs(got / exact - 1) < 0.005
