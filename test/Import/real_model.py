# REQUIRES: real-model
# RUN: rm -rf %t && mkdir %t && cd %t && %python %s
"""Every weight matrix of a real model, against NumPy on gguf's dequantized weights.

The model is the GGUF file that BQUANT_MODEL names, or else SmolLM2 quantized here.
"""

import itertools
import os
import re

import gguf
import numpy as np
from safetensors.numpy import load_file

import smollm
from checkpoints import write_gguf
from harness import assert_close, run, run_kernel
from oracle import GGUF_TYPE_IDS, random_floats


def quantize_smollm():
    stored = load_file(smollm.download("model.safetensors"))
    formats = itertools.cycle(["q8_0", "q4_0", "q4_1", "q5_0", "q5_1", "gguf_mxfp4"])
    tensors = {name: t.astype(np.float32) for name, t in stored.items()}
    for name in sorted(name for name in tensors if tensors[name].ndim == 2):
        chosen = next(formats)
        kind = gguf.GGMLQuantizationType(GGUF_TYPE_IDS[chosen])
        tensors[name] = chosen, gguf.quantize(tensors[name], kind)
    return write_gguf("model.gguf", tensors)


model = os.environ.get("BQUANT_MODEL") or quantize_smollm()
matrices = [tensor for tensor in gguf.GGUFReader(model).tensors if len(tensor.shape) == 2]
whole = run("quant-import", model)
served = re.findall(r'^ +"(.*)"', whole.stdout, re.MULTILINE)
assert matrices and {tensor.name for tensor in matrices} <= set(served), whole.stderr

rng = np.random.default_rng(0)
for tensor in matrices:
    weights = gguf.dequantize(tensor.data, tensor.tensor_type).astype(np.float64)
    x = random_floats(rng, (2, weights.shape[1]))
    for quantization, precision in [("none", "f32"), ("q8", "q8")]:
        flags = [f"--tensor={tensor.name}", f"--quantize-activations={quantization}"]
        y = run_kernel(run("quant-import", model, *flags).stdout, [x], f"--weights={model}")
        assert_close(y, x @ weights.T, precision, tensor.name)
print(f"{len(matrices)} matrices in {whole.stdout.count('func.func')} functions match")
