# RUN: %python %s 0 48
# RUN: %if long %{ %python %s 48 2048 %}
"""Random prologues, shared inputs, epilogues and mixtures against NumPy: FIRST_SEED END_SEED."""

import math
import random
import sys

import numpy as np

import ir
import oracle
from harness import assert_close, on
from layers import Layer

TARGETS = ["sm_80", "sm_89", "sm_90", "sm_90a", "sm_100a", "sm_120a", "sm_90a", "host"]
SCHEDULES = ["", "", "", "packing = separate", "packing = streamed", "split_depth = 2"]


class Case:
    """With `normed`, the device's own activations stand for NumPy's before they are rounded."""

    def __init__(self, seed, normed=None):
        self.pick = pick = random.Random(seed)
        self.target = TARGETS[seed % len(TARGETS)]
        self.flags = on(self.target)
        self.flags += [f"--sm-count={pick.choice([1, 3, 8])}"] * (self.target != "host")
        tokens = pick.choice([1, 1, 1, 2, 5, 8, 19, 70])
        self.layer = layer = Layer(np.random.default_rng(seed), tokens, pick.random() < 0.4)
        self.rounding = pick.choice(["f32", "bf16", "q8", "q8", "q8", "nvfp4"])
        names = [*oracle.FORMATS, *["nvfp4"] * 40 * (self.rounding == "nvfp4")]
        self.formats = [pick.choice(names) for _ in range(pick.randint(1, 4))]
        unit = math.lcm(*(oracle.FORMATS[it].block for it in [*self.formats, self.rounding]))
        self.k = unit * pick.randint(2, max(pick.choice([64, 600, 2400]) // unit, 2))
        self.slots = pick.choice([1, 2, 3, 4, 8]) if pick.random() < 0.3 else 0

        is_by_slot = self.slots and pick.random() < 0.5
        self.input = self.draw_prologue(layer.n, *[self.slots] * bool(is_by_slot), self.k)
        self.wanted = self.input.array
        self.input.array = self.input.array if normed is None else normed
        x = layer.round(self.input, self.rounding)
        draw = self.draw_mixture if self.slots else self.draw_product
        self.results = [draw(name, x) for name in self.formats[: 1 if self.slots else None]]

    def draw_prologue(self, *shape):
        layer, pick = self.layer, self.pick
        x = layer.floats(*shape)
        if pick.random() < 0.4:
            x = layer.binary("addf", x, layer.floats(*shape))
        kind = pick.choice(["rms", "rms", "layer", "softmax", "none"])
        if kind == "softmax":
            return layer.softmax(x)
        return x if kind == "none" else layer.normalize(x, centers=kind == "layer")

    def draw_weights(self, name, *rows):
        swizzled = name in ("nvfp4", "mxfp4") and self.pick.random() < 0.5
        return self.layer.weights(name, *rows, self.k, swizzled=swizzled)

    def draw_attributes(self):
        most = f"bquant.max_columns = {self.layer.tokens * max(self.slots, 1)}"
        fields = self.pick.choice(SCHEDULES)
        return f"{ir.schedule(fields)}, {most}" if fields else most

    def draw_product(self, name, x):
        layer, pick = self.layer, self.pick
        distance = pick.choice([0, 0, 1, 3, 16, 64])
        rows = 2 * distance * pick.randint(1, 3) or pick.choice([1, 16, 33, 130])
        y = layer.matmul(self.draw_weights(name, rows), x, self.draw_attributes())
        if pick.random() < 0.4:
            y = layer.binary("mulf", y, layer.floats(*y.shape))
        y = layer.rope(y, distance) if distance else y
        place = pick.choice(["scatter", "insert", None, None])
        if not place:
            return y
        length = layer.tokens + 3
        cache = layer.given((length, rows), np.full((length, rows), 2**-20, np.float32))
        if place == "scatter":
            return layer.scatter(y, cache)
        return layer.insert(y, cache, pick.choice([-1, 0, 2, 4]))

    def draw_mixture(self, name, x):
        layer, pick, experts = self.layer, self.pick, self.slots + 3
        element = pick.choice(["i32", "i64"])
        if pick.random() < 0.5:
            best, ids = layer.top_k(layer.floats(layer.n, experts), self.slots, element)
            mix = layer.softmax(best)
        else:
            chosen = layer.rng.integers(-1, experts + 1, (layer.tokens, self.slots))
            ids = layer.given((layer.n, self.slots), chosen, element)
            mix = layer.floats(layer.n, self.slots)
        weights = self.draw_weights(name, experts, pick.choice([5, 33, 130]))
        y = layer.matmul(weights, x, self.draw_attributes(), ids, mix)
        return layer.binary("mulf", y, layer.floats(*y.shape))


def check(seed):
    case = Case(seed)
    # As the last result, the activations leave the products' kernels as they are.
    *results, normed = case.layer.run([*case.results, case.input], *case.flags)
    assert_close(normed, case.wanted, what="the prologue")
    for got, want in zip(results, Case(seed, normed.astype(np.float64)).results, strict=True):
        # A few results may all have cancelled; they are measured against their terms.
        ballast = np.full(16, np.sqrt(np.square(normed).mean() * case.k))
        precision = "bf16" if case.rounding == "bf16" else "f32"
        assert_close(np.append(got, ballast), np.append(want.array, ballast), precision)


failures = 0
for seed in range(int(sys.argv[1]), int(sys.argv[2])):
    try:
        check(seed)
    except AssertionError as error:
        failures += 1
        print(f"seed {seed} on {TARGETS[seed % len(TARGETS)]}: {error}", flush=True)
sys.exit(f"{failures} cases failed" if failures else 0)
