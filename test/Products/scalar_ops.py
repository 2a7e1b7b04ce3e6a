# RUN: %python %s
"""Scalar ops give what C's do over their whole range, and the same on every device."""

import math
import subprocess

import numpy as np

from harness import get_card_target, on, run_kernel, run_tests

rng = np.random.default_rng(0)
DEVICES = [on("host"), on(get_card_target())]
TYPES = {"f16": np.float16, "f32": np.float32, "f64": np.float64}
SAME = ["cbrt", "exp", "exp2", "expm1", "log", "log10", "log1p", "log2", "sqrt"]
CIRCULAR = ["cos", "cosh", "sin", "sinh", "tan", "tanh"]
UNARY = {name: getattr(np, name) for name in SAME + CIRCULAR}
UNARY |= {f"a{name}": getattr(np, f"arc{name}") for name in CIRCULAR}
UNARY |= {
    "erf": np.vectorize(math.erf),
    "erfc": np.vectorize(math.erfc),
    "rsqrt": lambda x: 1 / np.sqrt(x),
}
BINARY = {"math.atan2": np.arctan2, "math.powf": np.power, "arith.remf": np.fmod}
MOST_ULPS = 5


def apply(ops, types, inputs, device):
    """Each op is (text, result type). In the text, the arguments are %a and %b."""
    count = len(inputs[0])
    tensors = [f"tensor<{count}x{name}>" for name in types]
    results = [f"tensor<{count}x{name}>" for _, name in ops]
    arguments = ", ".join(f"%{name}: {tensor}" for name, tensor in zip("ab", tensors, strict=False))
    lines = [
        f"%r{i} = {text.format(*tensors, result=results[i])}" for i, (text, _) in enumerate(ops)
    ]
    names = ", ".join(f"%r{i}" for i in range(len(ops)))
    source = "\n".join(
        [
            f"func.func @f({arguments}) -> ({', '.join(results)}) {{",
            *lines,
            f"return {names} : {', '.join(results)}\n}}",
        ]
    )
    return run_kernel(source, inputs, *device, results=len(ops))


def draw(dtype):
    """Ordinary arguments, those of every magnitude, and the special ones."""
    limits = np.finfo(dtype)
    special = [0, -0.0, 1, -1, 3, -5000, 32767, math.inf, -math.inf, math.nan, limits.max]
    magnitudes = 2 ** rng.uniform(limits.minexp - limits.nmant, limits.maxexp - 1, 120)
    spread = [magnitudes * rng.choice([-1, 1], 120), rng.normal(0, 1, 60), rng.normal(0, 30, 60)]
    return np.concatenate([special, *spread]).astype(dtype)


def check(name, got, exact, *inputs):
    want = exact.astype(got.dtype)
    is_close = np.abs(got - exact) <= MOST_ULPS * np.abs(np.spacing(want)).astype(exact.dtype)
    wrong = ~((got == want) | is_close | (np.isnan(got) & np.isnan(want)))
    assert not wrong.any(), f"{name}{[x[wrong] for x in inputs]} = {got[wrong]}, not {want[wrong]}"


@np.errstate(all="ignore")
def test_functions():
    for name, dtype in TYPES.items():
        a, b = draw(dtype), rng.permutation(draw(dtype))
        ops = [(f"math.{op} %a : {{0}}", name) for op in UNARY]
        ops += [(f"{op} %a, %b : {{0}}", name) for op in BINARY]
        wide = a.astype(np.longdouble), b.astype(np.longdouble)
        exact = [np.longdouble(oracle(wide[0])) for oracle in UNARY.values()]
        exact += [oracle(*wide) for oracle in BINARY.values()]
        for device in DEVICES:
            results = apply(ops, [name, name], [a, b], device)
            for (text, _), got, want in zip(ops, results, exact, strict=True):
                check(f"{device} {name} {text}", got, want, a, b)


@np.errstate(all="ignore")
def test_integer_powers():
    a = np.float32([-1, -1, 1.5, -0.3, 0, 1.0000001, 7])
    b = np.int32([2**24 + 1, 2**24, -7, 5, -1, 10**7, 0])
    ops = [("math.fpowi %a, %b : {0}, {1}", "f32"), ("math.absi %b : {1}", "i32")]
    for device in DEVICES:
        got, _ = apply(ops, ["f32", "i32"], [a, b], device)
        check("fpowi", got, np.power(a.astype(np.longdouble), b), a, b)


def test_approximations_need_a_flag():
    def get_ptx(flags):
        source = f"""func.func @f(%x: tensor<8xf32>) -> tensor<8xf32> {{
          %y = math.sin %x {flags} : tensor<8xf32>
          return %y : tensor<8xf32>
        }}"""
        return subprocess.check_output(["quant-compile", "-"], input=source, text=True)

    assert "sin.approx" not in get_ptx("")
    assert "sin.approx" in get_ptx("fastmath<afn>")


def test_integer_ops_are_total():
    for bits in (8, 32, 64):
        least, modulus, name = -(2 ** (bits - 1)), 2**bits, f"i{bits}"

        def truncate(a, b):
            return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1) if b else 0

        signed = {
            "divsi": truncate,
            "floordivsi": lambda a, b: a // b if b else 0,
            "ceildivsi": lambda a, b: -(-a // b) if b else 0,
            "remsi": lambda a, b: a - b * truncate(a, b),
            "shrsi": lambda a, b: a >> (b if 0 <= b < 64 else 64),
        }
        unsigned = {
            "divui": truncate,
            "ceildivui": signed["ceildivsi"],
            "remui": signed["remsi"],
            "shrui": signed["shrsi"],
            "shli": lambda a, b: a << min(b, 64),
        }
        values = [0, 1, -1, 7, -7, bits - 1, bits, least, -least - 1]
        pairs = [(a, b) for a in values for b in values]
        expected = [[oracle(a, b) for a, b in pairs] for oracle in signed.values()]
        expected += [
            [oracle(a % modulus, b % modulus) for a, b in pairs] for oracle in unsigned.values()
        ]
        ops = [(f"arith.{op} %a, %b : {{0}}", name) for op in signed | unsigned]
        for device in DEVICES:
            results = apply(ops, [name, name], list(np.array(pairs, f"int{bits}").T), device)
            for op, got, want in zip(ops, results, expected, strict=True):
                assert [int(x) % modulus for x in got] == [x % modulus for x in want], (op, device)


def test_conversions_saturate():
    x = np.float32([math.nan, math.inf, -math.inf, 3e9, -3e9, 1e30, 255.9, -0.9, -128.5, 128])
    kinds = [(sign, bits) for sign in "su" for bits in (8, 32, 64)]
    ops = [(f"arith.fpto{sign}i %a : {{0}} to {{result}}", f"i{bits}") for sign, bits in kinds]
    for device in DEVICES:
        for (sign, bits), got in zip(kinds, apply(ops, ["f32"], [x], device), strict=True):
            limits = np.iinfo(f"{'u' * (sign == 'u')}int{bits}")
            want = [
                0 if math.isnan(value) else int(min(max(value, limits.min), limits.max))
                for value in x.tolist()
            ]
            assert got.view(limits.dtype).tolist() == want, (sign, bits, device)


run_tests(globals())
