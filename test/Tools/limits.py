# RUN: rm -rf %t && mkdir %t && cd %t && %python %s
"""Modules past the limits are refused, however far past they are."""

from pathlib import Path

import numpy as np

from harness import expect_refusal, run_kernel, run_tests

MANY = 50_000


def refuse(text, saying):
    Path("k.mlir").write_text(text)
    expect_refusal("quant-compile", "k.mlir", saying=saying)


def concat(values, count):
    types = ", ".join(["tensor<1xf32>"] * count)
    return f"tensor.concat dim(0) {', '.join(values)} : ({types}) -> tensor<{count}xf32>"


def test_nesting():
    aliases = "#a0 = 1\n" + "".join(f"#a{i + 1} = [#a{i}]\n" for i in range(MANY))
    for text in [
        "module {" * MANY + "}" * MANY,
        "#a = " + "[" * MANY + "]" * MANY,
        "!t = " + "tuple <" * MANY + ">" * MANY,
        aliases + f"module attributes {{x.a = #a{MANY}}} {{}}",
    ]:
        refuse(text, "nest deeper than the limit of 1024")
    for expression in ["- " * MANY + "d", "d" + " floordiv s" * MANY]:
        refuse(f"#m = affine_map<(d)[s] -> ({expression})>", "limit of 4096 tokens")
    refuse(f'// {"(" * MANY}\nmodule attributes {{x.a = "\\"{"[" * MANY}"}} {{}}', "no function")


def test_operands_and_regions():
    y = f"tensor<{MANY}xf32>"
    body = f"%y = {concat(['%x'] * MANY, MANY)} return %y : {y}"
    refuse(f"func.func @f(%x: tensor<1xf32>) -> {y} {{ {body} }}", f"{MANY} operands")
    returned = f"return {', '.join(['%x'] * MANY)} : {', '.join([y] * MANY)}"
    refuse(f"func.func @f(%x: {y}) -> ({', '.join([y] * MANY)}) {{ {returned} }}", "operands")
    arguments = ", ".join(f"%x{i}: {y}" for i in range(MANY))
    refuse(f"func.func @f({arguments}) {{ return }}", f"{MANY} arguments")
    chain = "\n".join(f"%v{i + 1} = arith.addf %v{i}, %v0 : f32" for i in range(MANY))
    body = f"""%y = linalg.map ins(%x : {y}) outs(%x : {y}) (%v0: f32, %old: f32) {{
      {chain} linalg.yield %v{MANY} : f32 }} return %y : {y}"""
    refuse(f"func.func @f(%x: {y}) -> {y} {{ {body} }}", "ops with those in regions")


def test_the_longest_concatenation():
    count = 2048
    order = np.random.default_rng(0).integers(0, 3, count)
    text = f"""func.func @f(%x0: tensor<1xf32>, %x1: tensor<1xf32>, %x2: tensor<1xf32>)
        -> tensor<{count}xf32> {{
      %y = {concat([f"%x{i}" for i in order], count)}
      return %y : tensor<{count}xf32>
    }}"""
    for device in ("host", "sim"):
        y = run_kernel(text, [np.float32([i]) for i in range(3)], f"--device={device}")
        assert (y == order).all()


run_tests(globals())
