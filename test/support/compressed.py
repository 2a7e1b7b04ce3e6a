"""A checkpoint as compressed-tensors itself quantizes, saves and dequantizes it."""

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

import smollm


def pack_smollm(folder, choices):
    """`choices` maps patterns to settings. Returns the dequantized weights by module."""
    for name in ("config.json", "model.safetensors"):
        smollm.download(name)
    model = AutoModelForCausalLM.from_pretrained(".")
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
            expected[name] = weights.numpy()

    compressor = ModelCompressor.from_pretrained_model(model, quantization_format="pack-quantized")
    compressor.compress_model(model)
    model.save_pretrained(folder)
    compressor.update_config(folder)
    return expected
