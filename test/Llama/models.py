# REQUIRES: llama
# RUN: rm -rf %t && mkdir %t && cd %t && %python %s
"""Whole models give llama.cpp's logits with the plugin, in each way that a server runs them."""

import re

import gguf
import numpy as np

from harness import run_tests
from llama import VOCABULARY, WIDTH, batch, decode, finish_gguf, write_model

write_model("dense.gguf", "llama")
write_model("draft.gguf", "llama", layers=1, seed=1)
write_model("sparse.gguf", "gpt-oss")
write_model("qwen.gguf", "qwen3moe")


def check(*commands, **settings):
    """Returns what the plugin and the mock driver print."""
    want, _ = decode(*commands, plugin=False, **settings)
    got, printed = decode(*commands, BQUANT_MOCK_LOG=1, **settings)
    assert " takes " in printed and " leaves " not in printed, printed
    errors = np.square(got - want).reshape(-1, VOCABULARY).mean(axis=1) / np.square(want).mean()
    # Each side rounds the activations of some fourteen products. A token whose second and third
    # experts are near a tie may choose the other one.
    assert np.quantile(errors, 0.9) < 2e-3 and errors.max() < 0.3, errors
    assert errors.max() > 0
    return printed


def test_dense_and_sparse():
    for model, fusions in [
        (
            "dense",
            ["q4_0 256x256 x2, SWIGLU, 1 column", "q4_0 256x256, ADD, up to 64 columns of bf16"],
        ),
        (
            "sparse",
            ["ADD_ID, SWIGLU_OAI, 1 token", "ADD_ID, MUL, ADD x2, 1 token", "GET_ROWS, SOFT_MAX"],
        ),
        ("qwen", ["RMS_NORM, MUL, ROPE, SET_ROWS x2, 1 column", "SUM_ROWS, CLAMP, DIV, 1 column"]),
    ]:
        printed = check(f"load m {model}.gguf 99 0", batch("m", 1, 40), *[batch("m", 1, 1)] * 3)
        assert all(fusion in printed for fusion in fusions), printed


def test_kernels_of_a_token():
    # Two layers, then the logits, and the norm before them that llama.cpp asks for too.
    for model, layer in [("dense", "pppp"), ("sparse", "pppmpp"), ("qwen", "pmppmpp")]:
        commands = f"load m {model}.gguf 99 0", batch("m", 1, 1)
        check(*commands)
        _, printed = decode(*commands, BQUANT_MOCK_LOG=1)
        assert "".join(re.findall(r"(?:launch|overlap) \w+?__(\w)", printed)) == layer * 2 + "pm"
        assert "__pack" not in printed and "memset" not in printed


def test_slots_alternate_among_graphs():
    rounds = [batch("m", 3, 1), batch("m", 1, 1), batch("m", 4, 1)] * 3
    check("load m dense.gguf 99 0", *rounds)
    # With the verdicts known, all replays are of whole graphs.
    printed = check("load m dense.gguf 99 0", *rounds)
    assert printed.count("replay a graph") == 6
    assert "launch q" not in printed, "each call may overlap what comes before"
    assert "replay" not in check("load m dense.gguf 99 0", *rounds, GGML_CUDA_DISABLE_GRAPHS=1)


def test_a_larger_workspace_keeps_graphs_right():
    few = [batch("m", 3, 1)] * 3
    check("load m dense.gguf 99 0", *few, batch("m", 1, 40), *few)


def test_two_models_and_unloading():
    turn = [batch("draft", 1, 1), batch("draft", 1, 1), batch("m", 1, 3)]
    loads = ["load m dense.gguf 99 0", "load draft draft.gguf 99 0"]
    # The second pair may come to lie where the first did.
    swapped = ["load m draft.gguf 99 0", "load draft dense.gguf 99 0"]
    check(*loads, *turn * 2, "free m", "free draft", *swapped, *turn * 2)


def test_two_cards():
    commands = "load m dense.gguf 99 0", *[batch("m", 1, 1)] * 3
    printed = check(*commands, BQUANT_MOCK_CARDS="90,86")
    loaded = set(re.findall(r"for (\w+) on card (\d)", printed))
    assert loaded == {("sm_90a", "0"), ("sm_86", "1")}


def test_weights_on_the_host():
    for load, stack in [
        ("load m dense.gguf 2 0", "q4_0"),
        ("load m sparse.gguf 99 1", "gguf_mxfp4"),
    ]:
        commands = load, batch("m", 1, 40), *[batch("m", 1, 1)] * 3
        check(*commands)
        _, printed = decode(*commands, BQUANT_MOCK_LOG=1)
        # A large batch has them copied to the card, so their kernels wait in full.
        assert f"launch {stack}" in printed and "overlap q8_0" in printed


def test_lora():
    rng = np.random.default_rng(0)
    writer = gguf.GGUFWriter("lora.gguf", "llama")
    writer.add_type("adapter")
    writer.add_string("adapter.type", "lora")
    writer.add_float32("adapter.lora.alpha", 8)
    for name in ("attn_v", "ffn_up", "ffn_down"):
        for part, shape in [("a", (8, WIDTH)), ("b", (WIDTH, 8))]:
            values = rng.normal(0, 0.15, shape).astype(np.float32)
            writer.add_tensor(f"blk.0.{name}.weight.lora_{part}", values)
    finish_gguf(writer)
    tokens = [batch("m", 1, 1)] * 3
    check("load m dense.gguf 99 0", *tokens, "lora m lora.gguf", *tokens)


run_tests(globals())
