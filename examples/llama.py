#!/usr/bin/env python3
"""Generates with a quantized model in transformers, beside a model of its sizes in bf16.

Both decode one token a step through `generate`, with a static cache and torch.compile, and
without the Hub's kernels. The bf16 model has random weights, which changes no time.
`bench/stand_ins.py` writes models to try.
"""

import argparse
import copy
import statistics
import time
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForCausalLM

from bquant.transformers import BquantConfig

PROMPT_TOKENS = 32


def time_generation(model: Any, tokens: int) -> float:
    prompt = torch.arange(100, 100 + PROMPT_TOKENS, device=model.device)[None]
    torch.cuda.synchronize()
    start = time.perf_counter()
    model.generate(
        prompt,
        attention_mask=torch.ones_like(prompt),
        min_new_tokens=tokens,
        max_new_tokens=tokens,
        do_sample=False,
        pad_token_id=0,
        cache_implementation="static",
    )
    torch.cuda.synchronize()
    return time.perf_counter() - start


def measure_speed(model: Any, tokens: int) -> float:
    """Tokens a second, with the prompt's time counted in. The first runs compile."""
    times = [time_generation(model, tokens) for _ in range(5)]
    return tokens / statistics.median(times[2:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a GGUF file, or a model's folder or name")
    parser.add_argument("--format", help="round dense layers to this, such as nvfp4")
    parser.add_argument("--tokens", type=int, default=256)
    args = parser.parse_args()

    path = Path(args.model)
    model = AutoModelForCausalLM.from_pretrained(
        path.parent if path.is_file() else args.model,
        gguf_file=path.name if path.is_file() else None,
        dtype=torch.bfloat16,
        use_kernels=False,
        quantization_config=BquantConfig(args.format),
    )
    print(f"quantized: {torch.cuda.memory_allocated() / 1e9:.3f} GB", flush=True)
    ours = measure_speed(model, args.tokens)
    print(f"quantized: {ours:.1f} tokens/s", flush=True)

    config = copy.deepcopy(model.config)
    del config.quantization_config, model
    with torch.device("cuda"):
        dense = AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).eval()
    theirs = measure_speed(dense, args.tokens)
    print(f"bf16: {theirs:.1f} tokens/s; the quantized model is {ours / theirs:.2f}x as fast")


if __name__ == "__main__":
    main()
