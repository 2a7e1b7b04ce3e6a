# REQUIRES: real-model, transformers
# RUN: rm -rf %t && mkdir %t && cd %t && %python %s
"""SmolLM2 as compressed-tensors itself quantizes, saves and dequantizes it."""

import re

import numpy as np

from compressed import pack_smollm
from harness import assert_close, run, run_kernel
from oracle import random_floats

choices = {
    "re:.*self_attn.*proj": {"num_bits": 4, "symmetric": False, "group_size": 64},
    "re:.*(gate|up)_proj": {"num_bits": 4, "symmetric": True, "group_size": 32},
    "re:.*down_proj": {"num_bits": 8, "symmetric": True, "strategy": "channel"},
}
expected = pack_smollm("packed", choices)

whole = run("quant-import", "packed")
served = re.findall(r'^ +"(.*)"', whole.stdout, re.MULTILINE)
assert expected and {f"{it}.weight_packed" for it in expected} <= set(served), whole.stderr
rng = np.random.default_rng(0)
for module, weights in expected.items():
    name = f"{module}.weight_packed"
    x = random_floats(rng, (2, weights.shape[1]))
    ir = run("quant-import", "packed", f"--tensor={name}", "--activations=f32").stdout
    assert_close(run_kernel(ir, [x], "--weights=packed"), x @ weights.T, "f32", name)
print(f"{len(expected)} matrices in {whole.stdout.count('func.func')} functions match")
