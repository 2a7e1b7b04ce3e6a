# RUN: rm -rf %t && mkdir %t && cd %t && %mock_cuda %python %s
"""A compiled library, called with raw pointers. The mock driver's device memory is the host's."""

from unittest import TestCase

import numpy as np

import bquant
from checkpoints import write_gguf
from harness import aligned, assert_close, run
from oracle import random_floats, random_tensor

raises = TestCase().assertRaisesRegex


rng = np.random.default_rng(0)
(codes,), weights = random_tensor(rng, "q4_0", (10, 64))
write_gguf("m.gguf", {"a.weight": ("q4_0", codes), "é.weight": ("q4_0", codes)})
run("quant-import", "m.gguf", "-o", "m.mlir")
run("quant-compile", "m.mlir", "--target=sm_90", "--emit=shared", "-o", "libm.so")

library = bquant.Library("libm.so")
function = library.for_tensor("é.weight")
assert list(library) == ["q4_0_10x64"] and function is library["q4_0_10x64"]

w, x = aligned(codes), aligned(random_floats(rng, (3, 64)))
views = [bquant.View("u8", w.shape, w.strides), bquant.View("f32", x.shape, x.strides)]
plan = function.signature.plan(views)
assert plan == ((3,), (("f32", (3, 10), (40, 4)),))

y = aligned(np.zeros((3, 10), np.float32))
workspace = aligned(np.zeros(function.get_workspace_bytes(plan.sizes), np.uint8))
scratch = {"workspace": workspace.ctypes.data, "workspace_bytes": workspace.nbytes}
pointers = [array.ctypes.data for array in (w, x, y)]
# This thread has no context, which the null, legacy and per-thread streams all allow.
for stream in (2, 1, 0):
    function.load(stream)
function.call(pointers, plan.sizes, flags=bquant.Flags.WEIGHTS_READY, **scratch)
assert_close(y, x @ weights.astype(np.float64).T, "q8")

with raises(bquant.KernelError, "align") as caught:
    function.call([pointers[0] + 1, *pointers[1:]], plan.sizes, **scratch)
assert caught.exception.status == 2
with raises(TypeError, "takes 3 pointers, but got 2"):
    function.call(pointers[:2], plan.sizes)
with raises(KeyError, "no function 'f', only q4_0_10x64"):
    library["f"]
with raises(KeyError, "serves tensor 'b.weight'"):
    library.for_tensor("b.weight")
run("cc", "-shared", "-x", "c", "/dev/null", "-o", "libempty.so")
with raises(OSError, "not made by quant-compile"):
    bquant.Library("libempty.so")
