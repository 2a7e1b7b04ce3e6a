# REQUIRES: torch, transformers
# RUN: %if !gpu %{ %mock_cuda %} %python %s %examples/llama.py
# RUN: %if gpu %{ %python %examples/llama.py --layers=2 --tokens=8 %}
"""The Llama example's parts on a tiny model, against transformers' own pass over all tokens."""

import runpy
import sys

import torch
from transformers import AutoModelForCausalLM, LlamaConfig

from harness import relative_error
from torch_device import choose_device

device, target = choose_device()
example = runpy.run_path(sys.argv[1])
torch.manual_seed(0)
torch.set_grad_enabled(False)

config = LlamaConfig(
    hidden_size=64,
    intermediate_size=128,
    num_attention_heads=2,
    num_hidden_layers=1,
    vocab_size=128,
    initializer_range=0.15,
)
with torch.device(device):
    model = AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).eval()
    tokens = torch.tensor([5, 90, 17])
original = model.lm_head.weight.float().cpu()
layers = example["quantize_model"](model, target)
assert 0 < relative_error(model.lm_head.weight.float().cpu(), original) < 0.012
expected = model(tokens[None]).logits[0].float()

for name, layer in layers.items():
    model.set_submodule(name, layer)
assert not any(isinstance(module, torch.nn.Linear) for module in model.modules())
decoder = example["Decoder"](model, config, tokens)
decoder.step()
decoder.run(decoder.step)
assert relative_error(decoder.logits.cpu(), expected.cpu()) < 5e-4
