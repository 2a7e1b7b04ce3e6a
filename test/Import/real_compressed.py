# REQUIRES: real-model, transformers
# RUN: rm -rf %t && mkdir %t && cd %t && %python %s
"""SmolLM2 as compressed-tensors itself quantizes, saves and dequantizes it."""

import re

import numpy as np
from compressed_tensors import ModelCompressor
from compressed_tensors.quantization import (
    QuantizationArgs,
    QuantizationConfig,
    QuantizationScheme,
    apply_quantization_config,
)
from compressed_tensors.quantization.lifecycle.forward import dequantize, quantize
from compressed_tensors.quantization.utils import calculate_qparams
from transformers import AutoModelForCausalLM

from checkpoints import download_smollm
from harness import assert_close, run, run_kernel
from oracle import random_floats

for name in ("config.json", "model.safetensors"):
    download_smollm(name)
model = AutoModelForCausalLM.from_pretrained(".")
choices = {
    "re:.*self_attn.*proj": {"num_bits": 4, "symmetric": False, "group_size": 64},
    "re:.*(gate|up)_proj": {"num_bits": 4, "symmetric": True, "group_size": 32},
    "re:.*down_proj": {"num_bits": 8, "symmetric": True, "strategy": "channel"},
}
groups = {
    f"group_{n}": QuantizationScheme(targets=[target], weights=QuantizationArgs(**settings))
    for n, (target, settings) in enumerate(choices.items())
}
apply_quantization_config(model, QuantizationConfig(config_groups=groups))
model.requires_grad_(False)

expected = {}
for name, module in model.named_modules():
    if hasattr(module, "weight_scale"):
        settings = module.quantization_scheme.weights
        grouped = module.weight.unflatten(1, (module.weight_scale.shape[1], -1))
        scale, zero = calculate_qparams(grouped.amin(2), grouped.amax(2), settings)
        module.weight_scale.copy_(scale)
        module.weight_zero_point.copy_(zero)
        codes = quantize(module.weight, scale, zero, settings)
        weights = dequantize(codes.double(), scale.double(), zero, settings)
        expected[f"{name}.weight_packed"] = weights.numpy()

compressor = ModelCompressor.from_pretrained_model(model, quantization_format="pack-quantized")
compressor.compress_model(model)
model.save_pretrained("packed")
compressor.update_config("packed")

whole = run("quant-import", "packed")
served = re.findall(r'^ +"(.*)"', whole.stdout, re.MULTILINE)
assert expected and set(expected) <= set(served), whole.stderr
rng = np.random.default_rng(0)
for name, weights in expected.items():
    x = random_floats(rng, (2, weights.shape[1]))
    ir = run("quant-import", "packed", f"--tensor={name}", "--activations=f32").stdout
    assert_close(run_kernel(ir, [x], "--weights=packed"), x @ weights.T, "f32", name)
print(f"{len(expected)} matrices in {whole.stdout.count('func.func')} functions match")
