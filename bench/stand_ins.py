"""GGUF files that run at the speed of public models: their shapes and formats, random weights."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import prod
from pathlib import Path

import numpy as np
from gguf import GGMLQuantizationType as Type
from gguf import GGUFWriter, quant_shape_to_byte_shape
from time_ggml import quantize_sample

DEVIATION = 0.02
Tensor = tuple[str, Type, tuple[int, ...]]


@dataclass(frozen=True, kw_only=True)
class Config:
    """The sizes in a model's published config.json."""

    architecture: str = "llama"
    vocabulary: int = 128256
    layers: int
    hidden: int
    intermediate: int
    heads: int = 32
    kv_heads: int = 8
    head_size: int = 128
    experts: int = 0
    active_experts: int = 0
    ties_embeddings: bool = False


STAND_INS = {
    "llama-3.2-1b": Config(
        layers=16, hidden=2048, intermediate=8192, head_size=64, ties_embeddings=True
    ),
    "llama-3-8b": Config(layers=32, hidden=4096, intermediate=14336),
    "qwen3-30b-a3b": Config(
        architecture="qwen3moe",
        vocabulary=151936,
        layers=48,
        hidden=2048,
        intermediate=768,
        kv_heads=4,
        experts=128,
        active_experts=8,
    ),
    "gpt-oss-20b": Config(
        architecture="gpt-oss",
        vocabulary=201088,
        layers=24,
        hidden=2880,
        intermediate=2880,
        heads=64,
        head_size=64,
        experts=32,
        active_experts=4,
    ),
}


def choose_type(config: Config, role: str, layer: int = 0) -> Type:
    """As llama-quantize does for Q4_K_M, and as gpt-oss is published."""
    if config.architecture == "gpt-oss":
        return Type.MXFP4 if role.startswith("ffn") else Type.Q8_0
    eighth = config.layers // 8
    gets_more_bits = not eighth <= layer < config.layers - eighth or (layer - eighth) % 3 == 2
    if role == "output" or (role in ("attn_v", "ffn_down") and gets_more_bits):
        return Type.Q6_K
    return Type.Q4_K


def describe_layer(config: Config, layer: int) -> Iterator[Tensor]:
    is_gpt = config.architecture == "gpt-oss"
    hidden, inner = config.hidden, config.intermediate
    queries, keys = config.heads * config.head_size, config.kv_heads * config.head_size

    def linear(name: str, kind: Type, *shape: int) -> Iterator[Tensor]:
        yield f"{name}.weight", kind, shape
        if is_gpt:
            yield f"{name}.bias", Type.F32, shape[:-1]

    yield "attn_norm.weight", Type.F32, (hidden,)
    for role, rows in [("attn_q", queries), ("attn_k", keys), ("attn_v", keys)]:
        yield from linear(role, choose_type(config, role, layer), rows, hidden)
        if config.architecture == "qwen3moe" and role != "attn_v":
            yield f"{role}_norm.weight", Type.F32, (config.head_size,)
    if is_gpt:
        yield "attn_sinks.weight", Type.F32, (config.heads,)
    yield from linear("attn_output", choose_type(config, "attn_output"), hidden, queries)
    yield "post_attention_norm.weight" if is_gpt else "ffn_norm.weight", Type.F32, (hidden,)
    if config.experts:
        yield from linear("ffn_gate_inp", Type.F32, config.experts, hidden)
    for role in ("ffn_gate", "ffn_up", "ffn_down"):
        kind = choose_type(config, role, layer)
        shape = (hidden, inner) if role == "ffn_down" else (inner, hidden)
        if config.experts:
            yield from linear(f"{role}_exps", kind, config.experts, *shape)
        else:
            yield from linear(role, kind, *shape)


def describe_model(config: Config) -> Iterator[Tensor]:
    table = config.vocabulary, config.hidden
    role = "output" if config.ties_embeddings else "token_embd"
    yield "token_embd.weight", choose_type(config, role), table
    for layer in range(config.layers):
        for name, kind, shape in describe_layer(config, layer):
            yield f"blk.{layer}.{name}", kind, shape
    yield "output_norm.weight", Type.F32, (config.hidden,)
    if not config.ties_embeddings:
        yield "output.weight", choose_type(config, "output"), table


def write_metadata(writer: GGUFWriter, config: Config) -> None:
    writer.add_tokenizer_model("none")
    writer.add_vocab_size(config.vocabulary)
    writer.add_context_length(8192)
    writer.add_block_count(config.layers)
    writer.add_embedding_length(config.hidden)
    writer.add_feed_forward_length(config.intermediate)
    writer.add_head_count(config.heads)
    writer.add_head_count_kv(config.kv_heads)
    writer.add_key_length(config.head_size)
    writer.add_value_length(config.head_size)
    writer.add_layer_norm_rms_eps(1e-5)
    if config.experts:
        writer.add_expert_count(config.experts)
        writer.add_expert_used_count(config.active_experts)
        writer.add_expert_feed_forward_length(config.intermediate)
    if config.architecture == "gpt-oss":
        writer.add_sliding_window(128)


def write_stand_in(config: Config, ggml: Path, path: Path) -> None:
    """Its blocks are those that the library `ggml` makes of normally distributed values."""
    tensors, writer = [*describe_model(config)], GGUFWriter(path, config.architecture)
    write_metadata(writer, config)
    sizes = [prod(quant_shape_to_byte_shape(shape, kind)) for _, kind, shape in tensors]
    for (name, kind, shape), size in zip(tensors, sizes, strict=True):
        writer.add_tensor_info(name, shape, np.dtype(np.float32), size, kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()

    rng, pools = np.random.default_rng(0), {}
    for kind in {kind for _, kind, _ in tensors} - {Type.F32}:
        pools[kind] = np.frombuffer(quantize_sample(ggml, kind, DEVIATION), np.uint8)
    for name, kind, shape in tensors:
        if kind == Type.F32:
            mean = 1 if name.endswith("norm.weight") else 0
            writer.write_tensor_data(rng.normal(mean, DEVIATION, shape).astype(np.float32))
            continue
        # Drawn one by one, or rows would repeat and all tokens choose the same experts.
        block_bytes = quant_shape_to_byte_shape((256,), kind)[0]
        blocks = pools[kind].reshape(-1, block_bytes)
        writer.write_tensor_data(blocks.take(rng.integers(len(blocks), size=prod(shape) // 256), 0))
    writer.close()
