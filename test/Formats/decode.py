# RUN: %python %s host
# RUN: %python %s sim
# RUN: %if gpu %{ %python %s cuda %}
"""Every built-in format decodes random bytes to exactly the oracle's values."""

import sys

import numpy as np

import oracle
from harness import run, run_kernel

ROWS, DEPTH = 16, 512

listed = run("quant-format").stdout.split("\n\n")[0].splitlines()[1:]
assert {line.split()[0] for line in listed} == set(oracle.FORMATS)

# One function decodes them all, which saves starting the compiler for each.
rng = np.random.default_rng(3)
result = f"tensor<{ROWS}x{DEPTH}xf32>"
arguments, body, inputs, expected = [], [], [], {}
for name in oracle.FORMATS:
    source = f"!bquant.tensor<{ROWS}x{DEPTH}, {name}>"
    arguments.append(f"%{name}: {source}")
    body.append(f"%decoded_{name} = bquant.dequantize %{name} : {source} to {result}")
    planes, expected[name] = oracle.random_tensor(rng, name, (ROWS, DEPTH), peak=(0, np.inf))
    inputs += planes
results = ", ".join([result] * len(expected))
body.append(f"return {', '.join(f'%decoded_{name}' for name in expected)} : {results}")
ir = f"func.func @decode({', '.join(arguments)}) -> ({results}) {{\n" + "\n".join(body) + "\n}"

decoded = run_kernel(ir, inputs, f"--device={sys.argv[1]}", results=len(expected))
for (name, values), actual in zip(expected.items(), decoded, strict=True):
    np.testing.assert_array_equal(actual, values, err_msg=name)
