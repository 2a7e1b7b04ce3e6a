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

import smollm
from checkpoints import finish_gguf
from llama import decode

# A prompt in bf16, then batches in q8.
BATCHES = [256, 256, 16, 1]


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
    vocabulary = json.loads(smollm.download("vocab.json").read_text())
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


smollm.write_as_gguf("f32.gguf")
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
