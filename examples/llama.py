#!/usr/bin/env python3
"""Swaps the linear layers of a transformers Llama for compiled NVFP4 ones, and decodes.

The model has the layer sizes of Llama 3 8B and random weights. It is compared with itself in bf16,
on the dequantized weights: logits first, then tokens per second under a CUDA graph.
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, LlamaConfig, StaticCache

import bquant.torch

E2M1_VALUES = (0, 0.5, 1, 1.5, 2, 3, 4, 6)
# Both models round to bf16 after each layer, and their differences grow with depth.
MAX_LOGIT_ERROR = 5e-3

LINEAR = """
func.func @linear_{m}x{k}(%w: !bquant.tensor<{m}x{k}, nvfp4>, %t: tensor<f32>,
    %x: tensor<?x{k}xbf16>) -> tensor<?x{m}xbf16> {{
  %y = bquant.matmul %w, %x weight_scale(%t : tensor<f32>)
      : !bquant.tensor<{m}x{k}, nvfp4>, tensor<?x{k}xbf16> -> tensor<?x{m}xbf16>
  return %y : tensor<?x{m}xbf16>
}}
"""


class Nvfp4Linear(torch.nn.Module):
    """A linear layer without bias, on weights rounded to NVFP4."""

    def __init__(self, weight: torch.Tensor, op: bquant.torch.Op) -> None:
        super().__init__()
        self.op = op
        blocks = weight.float().unflatten(1, (-1, 16))
        # With a power of two as the tensor scale, the dequantized weights are exact in bf16.
        self.scale = (blocks.abs().max() / (6 * 448)).log2().ceil().exp2()
        self.scales = (blocks.abs().amax(2) / (6 * self.scale)).to(torch.float8_e4m3fn)
        values = blocks.new_tensor(E2M1_VALUES)
        steps = (self.scales.float() * self.scale).clamp(min=1e-30)[..., None]
        magnitudes = torch.bucketize(blocks.abs() / steps, (values[1:] + values[:-1]) / 2)
        codes = (magnitudes.to(torch.uint8) + 8 * (blocks < 0).to(torch.uint8)).flatten(1)
        self.codes = codes[:, 0::2] | codes[:, 1::2] << 4

    def dequantize(self) -> torch.Tensor:
        values = self.scale.new_tensor(E2M1_VALUES)
        codes = torch.stack([self.codes & 15, self.codes >> 4], 2).flatten(1)
        blocks = torch.cat([values, -values])[codes.int()].unflatten(1, (-1, 16))
        return (blocks * self.scales.float()[..., None] * self.scale).flatten(1).bfloat16()

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        columns = x.flatten(0, -2).contiguous()
        y = self.op(self.codes, self.scales, self.scale, columns, weights_ready=True)
        return y.unflatten(0, x.shape[:-1])


def compile_linears(shapes: set[tuple[int, ...]], target: str) -> bquant.torch.Ops:
    with tempfile.TemporaryDirectory() as folder:
        source, library = Path(folder, "llama.mlir"), Path(folder, "libllama.so")
        source.write_text("".join(LINEAR.format(m=m, k=k) for m, k in sorted(shapes)))
        command = ["quant-compile", str(source), f"--target={target}", "--emit=shared"]
        subprocess.run([*command, "-o", str(library)], check=True)
        return bquant.torch.load(library)


def quantize_model(model: torch.nn.Module, target: str) -> dict[str, Nvfp4Linear]:
    """Returns a compiled layer for each linear one, and gives that the dequantized weights."""
    linears = {n: m for n, m in model.named_modules() if isinstance(m, torch.nn.Linear)}
    ops = compile_linears({tuple(linear.weight.shape) for linear in linears.values()}, target)
    compiled = {}
    for name, linear in linears.items():
        op = ops[f"linear_{linear.out_features}x{linear.in_features}"]
        compiled[name] = Nvfp4Linear(linear.weight, op)
        linear.weight.copy_(compiled[name].dequantize())
    return compiled


class Decoder:
    """Decodes one token a step, with all its state in tensors that stay in place."""

    def __init__(self, model: torch.nn.Module, config: LlamaConfig, tokens: torch.Tensor) -> None:
        self.model = model
        self.tokens = tokens
        self.cache = StaticCache(config=config, max_cache_len=len(tokens))
        self.slots = torch.arange(len(tokens), device=tokens.device)
        self.position = tokens.new_zeros(1, 1)
        self.logits = torch.zeros(len(tokens), config.vocab_size, device=tokens.device)

    def step(self) -> None:
        output = self.model(
            input_ids=self.tokens.take(self.position),
            position_ids=self.position,
            attention_mask=(self.slots <= self.position)[None, None],
            past_key_values=self.cache,
        )
        self.logits.index_copy_(0, self.position[0], output.logits[0].float())
        self.position += 1

    def run(self, step: Callable[[], None]) -> None:
        self.cache.reset()
        self.position.zero_()
        for _ in range(len(self.tokens)):
            step()


def time_under_graph(decoder: Decoder) -> float:
    """Fills the decoder's logits by replaying a graph, and returns tokens per second."""
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        decoder.step()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream):
        decoder.step()
    decoder.run(graph.replay)
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    start.record()
    decoder.run(graph.replay)
    end.record()
    end.synchronize()
    return len(decoder.tokens) / start.elapsed_time(end) * 1e3


@torch.no_grad()
def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--layers", type=int, default=32)
    parser.add_argument("--tokens", type=int, default=128)
    parser.add_argument("--target", default="sm_90", help="as quant-compile takes it")
    args = parser.parse_args()

    config = LlamaConfig(
        hidden_size=4096,
        intermediate_size=14336,
        num_attention_heads=32,
        num_key_value_heads=8,
        num_hidden_layers=args.layers,
        vocab_size=128256,
    )
    torch.manual_seed(0)
    with torch.device("cuda"):
        model = AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).eval()
        tokens = torch.randint(config.vocab_size, (args.tokens,))
    compiled = quantize_model(model, args.target)

    reference = Decoder(model, config, tokens)
    print(f"bf16:  {time_under_graph(reference):.1f} tokens/s")
    for name, layer in compiled.items():
        model.set_submodule(name, layer)
    decoder = Decoder(model, config, tokens)
    print(f"nvfp4: {time_under_graph(decoder):.1f} tokens/s")

    error = (decoder.logits - reference.logits).square().sum() / reference.logits.square().sum()
    print(f"logits: relative squared error {error:.1e} (limit {MAX_LOGIT_ERROR:.0e})")
    return 0 if error <= MAX_LOGIT_ERROR else 1


if __name__ == "__main__":
    sys.exit(main())
