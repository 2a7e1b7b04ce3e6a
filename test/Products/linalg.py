# RUN: %python %s %t.mlir
"""Products that others wrote in linalg get a product's kernel, and NumPy's result."""

import random
import re
import sys
from pathlib import Path

import numpy as np

import ir
import oracle
from harness import assert_close, expect_refusal, on, run, run_kernel, run_tests

path = Path(sys.argv[1])
rng = np.random.default_rng(0)
SIZES = {"b": 2, "n": 3, "t": 2, "m": 24, "k": 64}
UPSTREAM = [
    [],
    ["--linalg-generalize-named-ops"],
    ["--linalg-generalize-named-ops", "--linalg-fold-unit-extent-dims", "--canonicalize"],
    ["--linalg-generalize-named-ops", "--linalg-fuse-elementwise-ops", "--cse"],
]


class Contraction:
    """`op` of x and w into r, whose dimensions `loops` names as einsum does: "nk,mk->nm".

    The weights are Q4_0 unless they are `dense`, and are transposed if their order is not "bmk".
    """

    def __init__(self, op, loops, *, element="f32", result="f32", dense=False, **sizes):
        self.op, self.element, self.result, self.dense = op, element, result, dense
        self.x, self.w, self.y = re.split(",|->", loops)
        self.stored = self.w if dense else "bmk"[-len(self.w) :]
        self.sizes = SIZES | sizes
        self.dynamic = ""

    def get_shape(self, loops):
        return tuple(self.sizes[loop] for loop in loops)

    def get_type(self, loops, element):
        return ir.dense(["?" if it in self.dynamic else self.sizes[it] for it in loops], element)

    def write(self, swapped):
        x, w, stored = (self.get_type(it, self.element) for it in (self.x, self.w, self.stored))
        y = self.get_type(self.y, self.result)
        given = stored if self.dense else ir.quantized(self.get_shape(self.stored), "q4_0")
        lines, name = [], "%w"
        if not self.dense:
            lines, name = [f"%d = bquant.dequantize %w : {given} to {stored}"], "%d"
        if self.w != self.stored:
            order = [self.stored.index(loop) for loop in self.w]
            lines.append(f"%e = tensor.empty() : {w}")
            lines.append(
                f"%t = linalg.transpose ins({name} : {stored}) outs(%e : {w}) permutation = {order}"
            )
            name = "%t"
        operands = [("%x", x, self.x), (name, w, self.w)][:: -1 if swapped else 1]
        names, types, loops = zip(*operands, strict=True)
        domain = ", ".join(dict.fromkeys(self.y + self.x + self.w))
        maps = ", ".join(f"affine_map<({domain}) -> ({', '.join(it)})>" for it in (*loops, self.y))
        clause = f"indexing_maps = [{maps}]" * (self.op == "contract")
        ins = f"ins({', '.join(names)} : {', '.join(types)})"
        lines.append(f"%y = linalg.{self.op} {clause} {ins} outs(%r : {y}) -> {y}")
        body = "\n".join([*lines, f"return %y : {y}"])
        return f"func.func @f(%w: {given}, %x: {x}, %r: {y}) -> {y} {{\n{body}\n}}\n"

    def check(self, swapped=False, passes=()):
        path.write_text(self.write(swapped))
        text = run("quant-opt", path, *passes).stdout
        path.write_text(text)
        lowered = run("quant-opt", path, "--convert-bquant-to-linalg", "--bquant-form-dispatches")
        assert "bquant.product" in lowered.stdout and not lowered.stderr, text + lowered.stderr

        if self.dense:
            w = oracle.random_floats(rng, self.get_shape(self.stored), self.element)
            planes = [w]
        else:
            planes, w = oracle.random_tensor(rng, "q4_0", self.get_shape(self.stored))
        x = oracle.random_floats(rng, self.get_shape(self.x), self.element)
        r = oracle.random_floats(rng, self.get_shape(self.y), self.result)
        expected = r + np.einsum(f"{self.x},{self.stored}->{self.y}", x, w, dtype=np.float64)
        precision = self.element if self.element != "f32" else self.result
        for target in ("sm_90", "host"):
            result = run_kernel(text, [*planes, x, r], *on(target))
            assert_close(result, expected, precision, text)


def test_named_ops_through_upstream_passes():
    for passes in UPSTREAM:
        Contraction("matmul", "nk,km->nm", n=1).check(passes=passes)
        Contraction("matmul", "kn,mk->mn", element="bf16").check(swapped=True, passes=passes)
        Contraction("matvec", "k,mk->m", element="f16", result="f16").check(True, passes)
        Contraction("vecmat", "k,km->m", dense=True).check(passes=passes)
        Contraction("batch_matmul", "bnk,bkm->bnm", b=1).check(passes=passes)
        Contraction("batch_matvec", "bk,bmk->bm", dense=True, element="f16").check(True, passes)


def test_any_order_of_dimensions():
    for seed in range(16):
        pick = random.Random(seed)
        batch, columns = pick.choice([("", ""), ("", "n"), ("", "tn"), ("b", ""), ("b", "n")])
        x, w, y = (
            "".join(pick.sample(loops, len(loops)))
            for loops in (batch + columns + "k", batch + "mk", batch + columns + "m")
        )
        case = Contraction(
            "contract",
            f"{x},{w}->{y}",
            element=pick.choice(["f32", "f16", "bf16"]),
            dense=pick.random() < 0.3,
            n=pick.choice([1, 3]),
        )
        case.dynamic = "n" * (seed % 4 == 0)
        case.check(swapped=pick.random() < 0.5)


def test_an_assertion_checks_the_sizes_of_a_call():
    text = """
func.func @f(%x: tensor<?xf32>, %other: tensor<?xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %a = tensor.dim %x, %c0 : tensor<?xf32>
  %b = tensor.dim %other, %c0 : tensor<?xf32>
  %ok = arith.cmpi sle, %a, %b : index
  cf.assert %ok, "x is \\"too\\" long */ \\\\"
  return %x : tensor<?xf32>
}"""
    path.write_text(text)
    for target in ("sm_90", "host"):
        flags = ["quant-run", path, *on(target), "--size=arg0_0=4"]
        run(*flags, "--size=arg1_0=4", "--verify")
        expect_refusal(*flags, "--size=arg1_0=3", saying='x is "too" long')
    header = path.with_suffix(".h")
    run("quant-compile", path, "-o", path.with_suffix(".o"), f"--header={header}")
    run("cc", "-Wall", "-Werror", "-fsyntax-only", "-xc", header)


def test_the_format_that_is_offered_for_i4_is_the_same_function():
    path.write_text("""
func.func @f(%w: tensor<8x2x128xi4>) -> tensor<8x2x128xf16> {
  %y = arith.uitofp %w : tensor<8x2x128xi4> to tensor<8x2x128xf16>
  return %y : tensor<8x2x128xf16>
}""")
    result = run("sh", "-c", '! quant-compile "$0"', path)
    offered = re.search(r"!bquant\.tensor<.*>", result.stderr)[0].replace("?x?", "8x256")
    codes = rng.integers(0, 16, (8, 2, 128), np.uint8)
    scales, zeros = rng.uniform(1, 8, (2, 8, 2, 1)).astype(np.float16)
    planes = [codes[..., ::2] | codes[..., 1::2] << 4, scales.view(np.uint8), zeros.view(np.uint8)]
    x = oracle.random_floats(rng, (1, 256))
    text = ir.matmul(offered, ir.dense((1, 256)), ir.dense((1, 8)))
    result = run_kernel(text, [*(it.reshape(8, -1) for it in planes), x], *on("sm_90"))
    assert_close(result, x @ ((codes - zeros.astype(np.float64)) * scales).reshape(8, 256).T)


run_tests(globals())
