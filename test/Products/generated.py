# RUN: %python %s 0 60
# RUN: %python %s -40 0
# RUN: %if vulkan %{ %python %s -8 16 vulkan %}
# RUN: %if long %{ %python %s -2040 5060 %}
# RUN: %if long && vulkan %{ %python %s -200 400 vulkan %}
"""Random formats, shapes, strides, activations and schedules against NumPy.

The arguments are FIRST_SEED END_SEED [TARGET].
Negative seeds make up the planes of a format, and the others mostly its terms.
"""

import json
import math
import random
import re
import sys

import numpy as np

import ir
import oracle
from harness import assert_close, on, run_kernel
from random_formats import RandomFormat
from random_planes import RandomPlanes

TARGETS = ["sm_80", "sm_89", "sm_90", "sm_90a", "sm_90a", "sm_100a", "sm_120a"]
FIELDS = {
    "engine": ["fma", "dp4a", "mma_int8", "mma_half", "wgmma", "block_scaled"],
    "copy": ["async", "bulk", "lockstep"],
    "packing": ["fused", "separate", "streamed", "direct"],
    "overlap": ["none", "early"],
    "tile_columns": [1, 2, 4, 8, 16, 24, 64],
    "warps": [1, 2, 3, 4, 8],
    "depth_warps": [1, 2, 3, 4],
    "depth_lanes": [1, 2, 4, 4, 8, 32],
    "segment_lanes": [1, 2, 2, 4],
    "table_copies": [1, 1, 2, 32],
    "copy_warps": [1, 2, 3],
    "slice": [8, 16, 32, 64, 96, 128],
    "stages": [1, 2, 3, 5],
    "lookahead": [1, 2],
    "blocks_per_sm": [1, 2],
    "split_depth": [1, 2, 3, 7],
    "distribution": ["runs", "waves"],
}
if sys.argv[3:] == ["vulkan"]:
    FIELDS |= {"engine": ["fma", "dp4a"], "stages": [1, 2], "depth_lanes": [1, 2, 4, 8]}
    for name in ("copy", "overlap", "segment_lanes", "copy_warps", "lookahead"):
        del FIELDS[name]


class Case:
    def __init__(self, seed):
        self.seed, self.drawn_fields, self.kept_fields = seed, 0, 0
        self.pick = pick = random.Random(seed)
        self.rng = np.random.default_rng(abs(seed))
        self.target = pick.choice(sys.argv[3:] or TARGETS)
        self.name = pick.choice([*oracle.FORMATS, *["nvfp4", "mxfp4"] * 4, *[None] * 20])
        self.format = oracle.FORMATS[self.name] if self.name else RandomFormat(pick)
        multiple = self.format.block
        if seed < 0:
            self.name, self.format = None, RandomPlanes(pick)
            multiple = pick.choice([self.format.multiple, self.format.block])
        self.activations = pick.choice(
            ["f32", "f16", "bf16", "bf16", "q8", "q8", "q8", "nvfp4", "mxfp4", "q8_1", "q8_1_x4"]
            + [self.name] * 8 * (self.name in ("nvfp4", "mxfp4"))
        )
        # Block-scaled instructions take no sign in a scale of the weights.
        self.is_native = self.name == self.activations and self.target in ("sm_100a", "sm_120a")
        unit = math.lcm(multiple, oracle.FORMATS[self.activations].block)
        self.k = unit * pick.randint(1, max(pick.choice([64, 600, 2400]) // unit, 1))
        self.m = pick.choice([1, 5, 16, 33, 70, 130, 260])
        if seed < 0 and pick.random() < 0.5:
            self.m = pick.choice([8, 64, 136, 256])
        self.n = pick.choice([1, 1, 2, 3, 8, 11, 16, 35, 70])
        self.form = pick.choice(["plain"] * 4 + ["batched", "experts"])
        self.matrices = {"plain": (), "batched": (1, 2), "experts": (pick.choice([1, 3, 9]),)}[
            self.form
        ]
        self.batches = (pick.choice([1, 2]), pick.choice([2, 4])) if self.form == "batched" else ()
        self.dynamic = {size for size in "mkn" if pick.random() < (0.6 if size == "n" else 0.15)}

    def get(self, size):
        return "?" if size in self.dynamic else getattr(self, size)

    def make_weights(self):
        shape = (*self.matrices, self.m, self.k)
        if self.name:
            planes, values = oracle.random_tensor(
                self.rng, self.name, shape, signed=not self.is_native
            )
        else:
            planes, values = self.format.random_tensor(self.rng, shape)
        can_swizzle = self.name in ("nvfp4", "mxfp4", "mxfp8")
        swizzled = can_swizzle and self.pick.random() < 0.5
        strides = {}
        if swizzled:
            planes[1] = oracle.swizzle_128x4(planes[1])
        elif len(planes) == 1 and not self.matrices and "k" not in self.dynamic:
            stride = planes[0].shape[-1] + self.pick.choice([0, 0, 4, 16, 52])
            strides["w"] = f"bquant.strides = strided<[{stride}]>"
        if self.seed < 0:
            # Padded tiles hide the sizes.
            names = [""] * len(self.matrices) + ["M", "K"]
            strides["w"] = f"bquant.dims = {json.dumps(names)}"
        stated = (*self.matrices, self.get("m"), self.get("k"))
        return ir.quantized(stated, self.name or self.format, swizzled), strides, planes, values

    def make_activations(self):
        """Their type, what they are quantized to, the arrays to give, and their values."""
        name, shape = self.activations, (*self.batches, self.n, self.k)
        stated = (*self.batches, self.get("n"), self.get("k"))
        if name in oracle.FLOAT_TYPES:
            x = oracle.random_floats(self.rng, shape, name)
            return ir.dense(stated, name), None, [x], x
        if name.startswith("q8_1") or self.pick.random() < 0.3:
            planes, values = oracle.random_tensor(self.rng, name, shape)
            swizzled = name.endswith("fp4") and self.pick.random() < 0.5
            planes[-1] = oracle.swizzle_128x4(planes[-1]) if swizzled else planes[-1]
            return ir.quantized(stated, name, swizzled), None, planes, values
        x = oracle.random_floats(self.rng, shape)
        values = oracle.decode(name, *oracle.quantize(name, x))
        return ir.dense(stated), ir.quantized(stated, name), [x], values

    def check(self):
        w, strides, planes, weights = self.make_weights()
        x, through, inputs, values = self.make_activations()
        weights, clauses, slots = weights.astype(np.float64), {}, ()
        if self.form == "experts":
            slots = (self.pick.choice([1, 3]),)
            ids = self.rng.integers(-1, len(weights) + 1, (self.n, *slots), np.int32)
            clauses["ids"] = ir.dense((self.get("n"), *slots), "i32")
            inputs.append(ids)
            products = np.einsum("nk,emk->nem", values, weights)
            expected = np.pad(products, [(0, 0), (0, 1), (0, 0)])[np.arange(self.n)[:, None], ids]
        else:
            weights = weights.repeat(self.batches[1] // 2, 1) if self.batches else weights
            expected = values @ weights.swapaxes(-1, -2)
        y = ir.dense((*self.batches, self.get("n"), *slots, self.get("m")))

        # A schedule that is refused is reported, and loses a field at a time.
        fields = self.pick.sample(sorted(FIELDS), self.pick.choice([0, 2, 4, 6]))
        fields = [f"{field} = {self.pick.choice(FIELDS[field])}" for field in fields]
        if self.seed < 0 and self.pick.random() < 0.5:
            # A thread with several rows loads them together.
            fields.insert(0, f"tile_rows = {self.pick.choice([32, 64, 128, 256])}")
        flags = [*on(self.target), f"--sm-count={self.pick.choice([1, 3, 8])}"]
        if self.seed < 0:
            flags += [f"--size={s.upper()}={getattr(self, s)}" for s in self.dynamic - {"n"}]
        self.drawn_fields = len(fields)
        while True:
            given = ir.schedule(", ".join(fields)) + ", " if fields else ""
            most = f"bquant.max_columns = {self.n * math.prod(slots)}"
            self.text = ir.matmul(
                w, x, y, through=through, strides=strides, attributes=given + most, **clauses
            )
            try:
                result = run_kernel(self.text, planes + inputs, *flags)
                break
            except AssertionError as error:
                reason = re.search("the schedule cannot run: (.+)", str(error))
                if not fields or not reason:
                    raise
                print(f"seed {self.seed}: {self.target} refuses {', '.join(fields)}: {reason[1]}")
                fields.pop()
        self.kept_fields = len(fields)
        # A few results may all have cancelled; they are measured against their terms.
        terms = np.sqrt(np.square(values).mean() * np.square(weights).mean() * self.k)
        ballast = np.full(16, terms)
        precision = self.activations if self.activations in oracle.FLOAT_TYPES else "f32"
        assert result.shape == expected.shape
        assert_close(np.append(result, ballast), np.append(expected, ballast), precision)


failures = drawn = kept = 0
for seed in range(int(sys.argv[1]), int(sys.argv[2])):
    case = Case(seed)
    try:
        case.check()
    except AssertionError as error:
        failures += 1
        print(f"seed {seed} on {case.target}: {error}\n{case.text}", flush=True)
    drawn, kept = drawn + case.drawn_fields, kept + case.kept_fields
print(f"{kept} of {drawn} drawn schedule fields ran")
assert kept >= drawn // 2, "most schedules were refused, so that little but the defaults ran"
sys.exit(f"{failures} cases failed" if failures else 0)
