# REQUIRES: real-model, transformers
# RUN: rm -rf %t && mkdir %t && cd %t && %if !gpu %{ %mock_cuda %} %python %s
"""SmolLM2 through `from_pretrained`, against transformers on the dequantized weights."""

import gguf
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import smollm
from bquant.transformers import BquantConfig
from compressed import pack_smollm
from harness import relative_error, run_tests
from torch_device import choose_device

device, _ = choose_device()
torch.set_grad_enabled(False)
for name in ("config.json", "tokenizer.json"):
    smollm.download(name)
tokenizer = AutoTokenizer.from_pretrained(".")
# One token's error in bf16 varies thirtyfold, so the prompt is long enough to average that.
TEXT = """The capital of Italy is Rome. The capital of Spain is Madrid. The capital of Japan is
Tokyo. Many people travel there every year to see old buildings and to eat good food.
The capital of Germany is Berlin. The capital of France is"""
PROMPT = tokenizer(TEXT, return_tensors="pt").input_ids.to(device)


def check(reference, folder, **options):
    """Ours in bf16 must be about as near to f32 as transformers' own bf16 is."""
    model = AutoModelForCausalLM.from_pretrained(
        folder, dtype=torch.bfloat16, quantization_config=BquantConfig(), **options
    )
    exact = reference.to(device)(PROMPT).logits.cpu()
    ours, theirs = (
        relative_error(it(PROMPT).logits.float().cpu(), exact)
        for it in (model, reference.to(torch.bfloat16))
    )
    tokens = model.generate(PROMPT, max_new_tokens=4, do_sample=False, pad_token_id=0)
    text = tokenizer.decode(tokens[0, PROMPT.shape[1] :])
    print(f"error {ours:.2e}, against {theirs:.2e} for dense bf16: {text!r}")
    assert ours < 2 * theirs and "Paris" in text


def test_gguf():
    types = gguf.GGMLQuantizationType
    smollm.write_as_gguf("model.gguf", lambda name: types.Q4_1 if "mlp" in name else types.Q8_0)
    reference = AutoModelForCausalLM.from_pretrained(
        ".", gguf_file="model.gguf", dtype=torch.float32
    )
    check(reference, ".", gguf_file="model.gguf")


def test_compressed_tensors_int4():
    settings = {"num_bits": 4, "symmetric": True, "group_size": 32}
    dequantized = pack_smollm("packed", {"re:.*_proj": settings})
    reference = AutoModelForCausalLM.from_pretrained(".", dtype=torch.float32)
    for name, weights in dequantized.items():
        reference.get_submodule(name).weight.copy_(torch.tensor(weights))
    check(reference, "packed")


run_tests(globals())
