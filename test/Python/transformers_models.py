# REQUIRES: transformers
# RUN: rm -rf %t && mkdir %t && cd %t && %if !gpu %{ %mock_cuda %} %python %s
"""Tiny models through `from_pretrained`, against transformers on the dequantized weights."""

import json
import warnings
from pathlib import Path
from unittest import TestCase

import gguf
import numpy as np
import torch
import transformers
from safetensors.numpy import load_file, save_file
from transformers import AutoModelForCausalLM

import integer_schemes
import oracle
from bquant.torch import Experts, Linear, _kernels
from bquant.torch._recipes import read_recipe
from bquant.transformers import BquantConfig, LayerWarning
from checkpoints import finish_gguf
from harness import relative_error, run_tests
from torch_device import choose_device

case = TestCase()
device, _ = choose_device()
rng = np.random.default_rng(0)
torch.manual_seed(0)
torch.set_grad_enabled(False)
transformers.logging.disable_progress_bar()
warnings.simplefilter("error", LayerWarning)
TOKENS = torch.tensor([[5, 60, 17]], device=device)
SIZES = {
    "hidden_size": 64,
    "intermediate_size": 64,
    "num_attention_heads": 2,
    "num_key_value_heads": 2,
    "head_dim": 32,
    "num_hidden_layers": 1,
    "vocab_size": 64,
    "initializer_range": 0.15,
}


def load(folder, *arguments, dtype=torch.float32, gguf_file=None, **settings):
    model, report = AutoModelForCausalLM.from_pretrained(
        folder,
        dtype=dtype,
        gguf_file=gguf_file,
        quantization_config=BquantConfig(*arguments, **settings),
        output_loading_info=True,
    )
    assert not any(report.values()), report
    return model


def check(model, reference, limit=1e-9):
    logits = [it(TOKENS).logits.float().cpu() for it in (model, reference.to(device))]
    assert relative_error(*logits) < limit, relative_error(*logits)


def trace(model, reference, limit=1e-9):
    """Checks the model under torch.compile. Returns what each of our calls then does."""
    calls = []

    def record(graph, inputs):
        graph.graph.eliminate_dead_code()
        for node in graph.graph.find_nodes(op="call_function", target=_kernels.apply):
            kind, _, epsilon, adds = read_recipe(node.args[0])
            calls.append(kind + ", normed" * (epsilon is not None) + ", adding" * adds)
        graph.recompile()
        return graph

    torch.compiler.reset()
    traced = torch.compile(model, fullgraph=True, backend=record)
    check(lambda tokens: traced(tokens, use_cache=False), reference, limit)
    return calls


def list_names(model, kind):
    return {name.rpartition(".")[2] for name, it in model.named_modules() if isinstance(it, kind)}


def save_pair(name, config, is_quantized, quantize):
    """Saves a model with some matrices quantized. Returns its twin on their dense values."""
    AutoModelForCausalLM.from_config(config).save_pretrained(f"{name}-dense")
    dense, stored, settings = load_file(f"{name}-dense/model.safetensors"), {}, {}
    for key in dense:
        if key.endswith(("bias", "norm.weight")):
            dense[key] = dense[key] + oracle.random_floats(rng, dense[key].shape) / 8
    for key, tensor in dense.items():
        if is_quantized(key):
            tensors, settings, dense[key] = quantize(key, tensor.shape)
            stored |= tensors
        else:
            stored[key] = tensor
    save_file(dense, f"{name}-dense/model.safetensors")
    Path(name).mkdir()
    save_file(stored, f"{name}/model.safetensors")
    config = json.loads(Path(f"{name}-dense/config.json").read_text())
    Path(name, "config.json").write_text(json.dumps(config | {"quantization_config": settings}))
    return AutoModelForCausalLM.from_pretrained(f"{name}-dense")


def as_int4(key, shape):
    layer = integer_schemes.packed(rng, shape, symmetric=True)
    layer.tensors["weight_scale"] = layer.tensors["weight_scale"].astype(np.float32) / 16
    weights = (layer.weights / 16).astype(np.float32)
    return layer.named(key.removesuffix(".weight")), layer.settings, weights


def test_compressed_tensors_and_generate():
    config = transformers.LlamaConfig(**SIZES, attention_bias=True)
    reference = save_pair("llama", config, lambda key: key.endswith("_proj.weight"), as_int4)
    model = load("llama")
    check(model, reference)
    layer = model.model.layers[0]
    assert layer.mlp.activation == "silu" and len(layer.self_attn.q_proj.team.layers) == 3
    assert list_names(model, torch.nn.Linear) == {"lm_head"}
    options = {"max_new_tokens": 3, "do_sample": False, "cache_implementation": "static"}
    assert model.generate(TOKENS, **options).equal(reference.generate(TOKENS, **options))
    assert trace(model, reference) == [
        "each, normed",
        "each, adding",
        "silu, normed",
        "each, adding",
    ]

    model = load("llama", skip=["self_attn.k_proj"])
    assert list_names(model, torch.nn.Linear) == {"lm_head", "k_proj"}
    check(model, reference)


def test_unusual_blocks_stay_as_they_are():
    configs = {
        # Its norms multiply by one more than their weights.
        "gemma": transformers.GemmaConfig(**SIZES),
        "granite": transformers.GraniteConfig(**SIZES, residual_multiplier=0.5),
    }
    for name, config in configs.items():
        reference = save_pair(name, config, lambda key: key.endswith("_proj.weight"), as_int4)
        assert not any("," in call for call in trace(load(name), reference)), name


def test_changed_attention_under_compile():
    model, reference = load("llama"), AutoModelForCausalLM.from_pretrained("llama-dense")
    attentions = [it.model.layers[0].self_attn for it in (model, reference)]
    for it in attentions:
        it.forward = lambda own=it.forward, **given: (-own(**given)[0], None)
    assert trace(model, reference) == ["each, normed", "each", "silu, normed", "each, adding"]
    for it in attentions:
        del it.forward
        it.o_proj.register_forward_hook(lambda module, x, y: y.add_(1))
    assert trace(model, reference) == ["each", "each", "silu", "each"]


def test_experts_that_are_stored_one_by_one():
    config = transformers.MixtralConfig(**SIZES, num_local_experts=4)
    is_quantized = lambda key: ".experts." in key or key.endswith("gate.weight")  # noqa: E731
    reference = save_pair("mixtral", config, is_quantized, as_int4)
    with case.assertWarnsRegex(
        LayerWarning, "MixtralTopKRouter is no plain.*moe.gate.weight_packed"
    ):
        model = load("mixtral")
    assert list_names(model, Experts) == {"gate_proj", "up_proj", "down_proj"}
    assert model.model.layers[0].mlp.experts.activation == "silu"
    check(model, reference)


def test_interleaved_experts_with_biases():
    def as_mxfp4(key, shape):
        shape = shape[0], shape[2], shape[1]
        (codes, scales), weights = oracle.random_tensor(rng, "mxfp4", shape, peak=(0.1, 0.4))
        tensors = {f"{key}_blocks": codes.reshape(*shape[:2], -1, 16), f"{key}_scales": scales}
        return tensors, {"quant_method": "mxfp4"}, weights.astype(np.float32).mT.copy()

    config = transformers.GptOssConfig(**SIZES, num_local_experts=4, num_experts_per_tok=2)
    reference = save_pair("oss", config, lambda key: key.endswith("_proj"), as_mxfp4)
    model = load("oss")
    assert list_names(model, Experts) == {"gate_up_proj", "down_proj"}
    check(model, reference)


def write_gguf(architecture, vectors, matrices, configure=lambda writer: None):
    writer = gguf.GGUFWriter(f"{architecture}.gguf", architecture)
    writer.add_name("tiny")
    writer.add_block_count(1)
    writer.add_context_length(64)
    writer.add_embedding_length(64)
    writer.add_feed_forward_length(64)
    writer.add_head_count(2)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_rope_freq_base(1e4)
    writer.add_token_list([f"t{i}" for i in range(64)])
    configure(writer)
    for name, size in vectors.items():
        writer.add_tensor(f"{name}.weight", 1 + oracle.random_floats(rng, (size,)) / 8)
    for name in ["token_embd", *(f"blk.0.{it}" for it in matrices)]:
        (data,), _ = oracle.random_tensor(rng, "q8_0", (64, 64), peak=(0.1, 0.4))
        writer.add_tensor(f"{name}.weight", data, raw_dtype=gguf.GGMLQuantizationType.Q8_0)
    finish_gguf(writer)
    return f"{architecture}.gguf"


def test_gguf_with_a_tied_head():
    matrices = ["attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"]
    norms = {"blk.0.attn_norm": 64, "blk.0.ffn_norm": 64}
    head_norms = {"token_embd_norm": 64, "blk.0.attn_q_norm": 32, "blk.0.attn_k_norm": 32}

    def configure_lfm2(writer):
        writer.add_head_count_kv([2])
        writer.add_shortconv_l_cache(3)

    # transformers has two ways to read GGUF files, and these take one each.
    for file in [
        write_gguf(
            "llama", norms | {"output_norm": 64}, matrices, lambda it: it.add_head_count_kv(2)
        ),
        write_gguf("lfm2", norms | head_norms, matrices, configure_lfm2),
    ]:
        model = load(".", gguf_file=file)
        assert model.lm_head is model.get_input_embeddings().table
        assert max(it.numel() for it in model.parameters()) == 64, "only vectors are dense"
        check(model, AutoModelForCausalLM.from_pretrained(".", gguf_file=file, dtype=torch.float32))


def test_rounding_at_load():
    config = transformers.LlamaConfig(**SIZES | {"intermediate_size": 48})
    AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).save_pretrained("bf16")
    with case.assertWarnsRegex(LayerWarning, "multiple of.*32.*mlp.down_proj.weight"):
        model = load("bf16", "mxfp4", dtype="auto")
    reference = AutoModelForCausalLM.from_pretrained("bf16")
    assert list_names(model, torch.nn.Linear) == {"lm_head", "down_proj"}
    for name, layer in model.named_modules():
        if isinstance(layer, Linear):
            weight = reference.get_submodule(name).weight
            planes = oracle.quantize("mxfp4", weight.float().numpy())
            weight.copy_(torch.tensor(oracle.decode("mxfp4", *planes)))
    check(model, reference, limit=5e-4)


def test_refusals():
    with case.assertRaisesRegex(ValueError, "it is dense, and no format is given"):
        load("bf16")
    with case.assertRaisesRegex(ValueError, "no layer of .* can be quantized.*q4_K"):
        load("bf16", "q4_K")
    path = Path("llama/config.json")
    path.write_text(path.read_text().replace("compressed-tensors", "hqq"))
    with case.assertRaisesRegex(ValueError, "cannot load 'model.layers.0.mlp.down_proj.*hqq"):
        load("llama")


run_tests(globals())
