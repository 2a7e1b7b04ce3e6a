"""Small models, and llama.cpp on the mock card with and without the plugin."""

import os
import subprocess
from pathlib import Path

import gguf
import numpy as np

import oracle
from checkpoints import finish_gguf

BUILD = Path(os.environ["BQUANT_LLAMA_BUILD"]) / "bquant"
WIDTH, HEADS, VOCABULARY, EXPERTS, SLOTS = 256, 4, 96, 4, 2


def write_model(path, architecture, layers=2, seed=0):
    """A "llama"; a "gpt-oss", with experts and biases; or a "qwen3moe", with norms of heads."""
    rng = np.random.default_rng(seed)
    is_sparse, has_biases = architecture != "llama", architecture == "gpt-oss"
    writer = gguf.GGUFWriter(path, architecture)
    writer.add_block_count(layers)
    writer.add_context_length(1024)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(WIDTH)
    writer.add_head_count(HEADS)
    writer.add_head_count_kv(HEADS)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_vocab_size(VOCABULARY)
    writer.add_tokenizer_model("none")
    if is_sparse:
        writer.add_expert_count(EXPERTS)
        writer.add_expert_used_count(SLOTS)
        writer.add_expert_feed_forward_length(WIDTH)
        writer.add_sliding_window(128 if has_biases else 0)

    def add_floats(name, *shape, mean=0.0, deviation=0.1):
        writer.add_tensor(name, rng.normal(mean, deviation, shape).astype(np.float32))

    def add_matrix(name, format_name, *rows):
        (data,), _ = oracle.random_tensor(rng, format_name, (*rows, WIDTH), peak=(0.03, 0.12))
        kind = gguf.GGMLQuantizationType(oracle.GGUF_TYPE_IDS[format_name])
        writer.add_tensor(f"{name}.weight", data, raw_dtype=kind)
        if has_biases and name.startswith("blk"):
            add_floats(f"{name}.bias", *rows)

    add_floats("token_embd.weight", VOCABULARY, WIDTH, deviation=1)
    add_floats("output_norm.weight", WIDTH, mean=1)
    add_matrix("output", "q6_K", VOCABULARY)
    for layer in (f"blk.{i}" for i in range(layers)):
        add_floats(f"{layer}.attn_norm.weight", WIDTH, mean=1)
        add_floats(
            f"{layer}.{'post_attention' if has_biases else 'ffn'}_norm.weight", WIDTH, mean=1
        )
        for name in ("q", "k", "v", "output"):
            add_matrix(f"{layer}.attn_{name}", "q8_0", WIDTH)
        for name in ("gate", "up", "down"):
            if is_sparse:
                add_matrix(f"{layer}.ffn_{name}_exps", "gguf_mxfp4", EXPERTS, WIDTH)
            else:
                add_matrix(f"{layer}.ffn_{name}", "q4_0", WIDTH)
        if is_sparse:
            add_floats(f"{layer}.ffn_gate_inp.weight", EXPERTS, WIDTH)
        if has_biases:
            add_floats(f"{layer}.attn_sinks.weight", HEADS)
            add_floats(f"{layer}.ffn_gate_inp.bias", EXPERTS)
        elif is_sparse:
            for name in ("q", "k"):
                add_floats(f"{layer}.attn_{name}_norm.weight", WIDTH // HEADS, mean=1)
    finish_gguf(writer)
    return path


def run_program(*command, plugin=True, backend="mock-backend", commands="", **settings):
    """Runs one of BUILD's programs, which must succeed; returns its standard error."""
    environment = os.environ | {name: str(value) for name, value in settings.items()}
    environment["LD_PRELOAD"] = str(BUILD / "tests" / f"lib{backend}.so")
    environment["BQUANT_LOG"] = settings.get("BQUANT_LOG", "1")
    if plugin:
        environment["GGML_BACKEND_PATH"] = str(BUILD / "libggml-bquant.so")
    result = subprocess.run(
        [BUILD / command[0], *command[1:]],
        input=commands,
        env=environment,
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode == 0, f"{command} exited {result.returncode}:\n{result.stderr}"
    return result.stderr


def batch(name, sequences, tokens):
    """A command that decodes tokens which differ from one batch size to the next."""
    ids = np.random.default_rng([sequences, tokens]).integers(0, VOCABULARY, sequences * tokens)
    return f"decode {name} {sequences} {tokens} {' '.join(map(str, ids))}"


def decode(*commands, **options):
    """All logits, and what was printed. See decode.cpp for the commands."""
    printed = run_program("tests/decode", "logits", commands="\n".join(commands), **options)
    return np.fromfile("logits", np.float32), printed
