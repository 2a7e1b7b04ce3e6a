# RUN: rm -rf %t && mkdir %t && cd %t && %mock_cuda BQUANT_MOCK_LOG=1 %python %s 2>&1 | FileCheck %s
"""A cache is copied only if its result is another buffer. The mock's memory is the host's."""

import sys
from pathlib import Path

import numpy as np

import bquant
from harness import aligned, assert_close, run
from layers import Layer

layer = Layer(np.random.default_rng(0))
y = layer.matmul(layer.weights("q8_0", 16, 64), layer.floats(1, 64))
y = layer.insert(y, layer.floats(5, 16), row=3)
Path("f.mlir").write_text(layer.write(y))
run("quant-compile", "f.mlir", "--target=sm_90", "--emit=shared", "-o", "libf.so")

function = bquant.Library("libf.so")["f"]
arguments = [aligned(np.asarray(array)) for array in layer.inputs]
cache, before = arguments[2], arguments[2].copy()


def call(result):
    function.call([array.ctypes.data for array in (*arguments, result)], ())
    assert_close(result, y.array)
    print("done", file=sys.stderr, flush=True)


# CHECK: launch f__map
# CHECK-NEXT: f__product
# CHECK-NEXT: done
call(aligned(np.zeros_like(cache)))
assert (cache == before).all()

# CHECK-NEXT: f__product
# CHECK-NEXT: done
call(cache)
