"""Builds a function op by op, with NumPy's value of each beside it."""

import re
import subprocess
from dataclasses import dataclass

import numpy as np

import ir
import oracle
from harness import run_kernel


@dataclass
class Value:
    name: str
    shape: tuple
    array: np.ndarray
    element: str = "f32"
    is_quantized: bool = False

    @property
    def type(self):
        return (ir.quantized if self.is_quantized else ir.dense)(self.shape, self.element)

    def __str__(self):
        return f"{self.name} : {self.type}"


def list_kernels(text, target, *flags):
    """The roles of the kernels that a function compiles to."""
    command = ["quant-compile", "-", f"--target={target}", *flags]
    ptx = subprocess.check_output(command, input=text, text=True)
    return re.findall(r"\.entry \w+?__([a-z]+)", ptx)


class Layer:
    """A "?" in a first dimension stands for `tokens`."""

    def __init__(self, rng, tokens=1, is_dynamic=False):
        self.rng, self.tokens, self.n = rng, tokens, "?" if is_dynamic else tokens
        self.arguments, self.inputs, self.lines = [], [], []

    def take(self, value, arrays):
        value.name = f"%a{len(self.arguments)}"
        if value.shape[:1] == ("?",) and not any("%n =" in line for line in self.lines):
            self.lines.append(f"%n = tensor.dim {value.name}, %c0 : {value.type}")
        self.arguments.append(str(value))
        self.inputs += arrays
        return value

    def given(self, shape, array, element="f32"):
        return self.take(Value("", shape, array.astype(np.float64), element), [array])

    def floats(self, *shape):
        sizes = [self.tokens if size == "?" else size for size in shape]
        return self.given(shape, oracle.random_floats(self.rng, sizes))

    def weights(self, name, *shape, swizzled=False):
        planes, array = oracle.random_tensor(self.rng, name, shape)
        if swizzled:
            name, planes[1] = f"{name}, scales = swizzle_128x4", oracle.swizzle_128x4(planes[1])
        return self.take(Value("", shape, array.astype(np.float64), name, True), planes)

    def add(self, op, shape, array, element="f32", is_quantized=False):
        """`op` is all before the result's type."""
        value = Value(f"%t{len(self.lines)}", shape, array, element, is_quantized)
        self.lines.append(f"{value.name} = {op} {value.type}")
        return value

    @staticmethod
    def sizes(shape):
        return ", ".join("%n" if size == "?" else str(size) for size in shape)

    def filled(self, shape, number, element="f32"):
        scalar = f"%s{len(self.lines)}"
        self.lines.append(f"{scalar} = arith.constant {number} : {element}")
        sizes = "[%n]" if "?" in shape else ""
        return self.add(f"tensor.splat {scalar}{sizes} :", shape, None, element)

    def generic(self, formula, inputs, init, body, array):
        """`formula` is as in einsum. `body` goes from %in0, %in1 and so on, and %out, to %y."""
        sources, target = formula.split("->")
        loops = [*dict.fromkeys(filter(str.isalpha, target + sources))]
        maps = ", ".join(
            f"affine_map<({', '.join(loops)}) -> ({', '.join(indices)})>"
            for indices in [*sources.split(","), target]
        )
        kinds = ", ".join('"parallel"' if loop in target else '"reduction"' for loop in loops)
        elements = "".join(f"%in{i}: {value.element}, " for i, value in enumerate(inputs))
        op = (
            f"linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}} "
            f"ins({', '.join(it.name for it in inputs)} : {', '.join(it.type for it in inputs)}) "
            f"outs({init}) {{\n^bb0({elements}%out: {init.element}):\n{body}\n"
            f"linalg.yield %y : {init.element}\n}} ->"
        )
        return self.add(op, init.shape, array, init.element)

    def binary(self, op, lhs, rhs):
        array = {"addf": np.add, "mulf": np.multiply}[op](lhs.array, rhs.array)
        return self.add(f"arith.{op} {lhs.name}, {rhs.name} :", lhs.shape, array)

    def normalize(self, x, centers=False):
        """RMSNorm or LayerNorm along the last dimension."""
        rows, length = "abc"[: len(x.shape) - 1], x.shape[-1]
        zeros, share = self.filled(x.shape[:-1], 0.0), f"%share = arith.constant {1 / length:.17e}"
        if centers:
            sums = self.generic(
                f"{rows}k->{rows}", [x], zeros, "%y = arith.addf %in0, %out : f32", 0
            )
            body = (
                f"{share} : f32 %m = arith.mulf %in1, %share : f32 %y = arith.subf %in0, %m : f32"
            )
            centered = x.array - x.array.mean(-1, keepdims=True)
            x = self.generic(f"{rows}k,{rows}->{rows}k", [x, sums], x, body, centered)
        body = "%p = arith.mulf %in0, %in0 : f32 %y = arith.addf %out, %p : f32"
        squares = self.generic(f"{rows}k->{rows}", [x], zeros, body, None)
        gain = self.floats(length)
        body = f"""{share} : f32 %m = arith.mulf %in1, %share : f32 %r = math.rsqrt %m : f32
                   %u = arith.mulf %in0, %r : f32 %y = arith.mulf %u, %in2 : f32"""
        array = x.array / np.sqrt(np.square(x.array).mean(-1, keepdims=True)) * gain.array
        return self.generic(f"{rows}k,{rows},k->{rows}k", [x, squares, gain], x, body, array)

    def softmax(self, x, dim=-1):
        powers = np.exp(x.array - x.array.max(dim, keepdims=True))
        op = f"linalg.softmax dimension({dim % len(x.shape)}) ins({x}) outs({x}) ->"
        return self.add(op, x.shape, powers / powers.sum(dim, keepdims=True))

    def top_k(self, x, k, element="i32"):
        # NaN comes first, and of equal elements the earlier.
        order = np.lexsort((-np.nan_to_num(x.array), ~np.isnan(x.array)))[..., :k]
        name, shape = f"%t{len(self.lines)}", (*x.shape[:-1], k)
        best = Value(f"{name}#0", shape, np.take_along_axis(x.array, order, -1))
        ids = Value(f"{name}#1", shape, order, element)
        self.lines.append(f"{name}:2 = bquant.top_k {x} -> {best.type}, {ids.type}")
        return best, ids

    def round(self, x, name):
        if name == "f32":
            return x
        if name in oracle.FLOAT_TYPES:
            array = x.array.astype(np.float32).astype(oracle.FLOAT_TYPES[name]).astype(np.float64)
            return self.add(f"arith.truncf {x} to", x.shape, array, name)
        array = oracle.decode(name, *oracle.quantize(name, x.array.astype(np.float32)))
        return self.add(f"bquant.quantize {x} to", x.shape, array.astype(np.float64), name, True)

    def matmul(self, w, x, attributes="", ids=None, mix=None):
        shape, clauses = x.shape[:-1], ""
        if ids:
            chosen = ids.array.astype(np.int64)
            is_good = (chosen >= 0) & (chosen < len(w.array))
            inputs = x.array if len(x.shape) == 3 else x.array[:, None]
            array = (w.array[chosen * is_good] @ inputs[..., None])[..., 0] * is_good[..., None]
            shape, clauses = ids.shape, f"ids({ids})"
        else:
            array = x.array @ w.array.T
        if mix:
            array, shape = (array * mix.array[..., None]).sum(1), shape[:1]
            clauses += f" mix({mix})"
        op = f"bquant.matmul {w.name}, {x.name} {clauses} {{{attributes}}} : {w.type}, {x.type} ->"
        return self.add(op, (*shape, w.shape[-2]), array)

    def split(self, x, *sizes):
        """Gives the last of two dimensions those sizes."""
        shape, dims = (x.shape[0], *sizes), [*range(1, len(sizes) + 1)]
        op = f"tensor.expand_shape {x.name} [[0], {dims}] output_shape [{self.sizes(shape)}]"
        return self.add(f"{op} : {x.type} into", shape, x.array.reshape(-1, *sizes))

    def join(self, x):
        array = x.array.reshape(len(x.array), -1)
        op = f"tensor.collapse_shape {x.name} [[0], {[*range(1, len(x.shape))]}] : {x.type} into"
        return self.add(op, (x.shape[0], array.shape[1]), array)

    def part(self, x, first, count):
        shape, rank = (*x.shape[:-1], count), len(x.shape)
        place = f"{[0] * (rank - 1) + [first]} [{self.sizes(shape)}] {[1] * rank}"
        array = x.array[..., first : first + count]
        return self.add(f"tensor.extract_slice {x.name}{place} : {x.type} to", shape, array)

    def rope(self, x, distance):
        """As transformers writes it, on heads of twice the distance."""
        x = self.split(x, x.shape[1] // (2 * distance), 2 * distance)
        first, second = self.part(x, 0, distance), self.part(x, distance, distance)
        second = self.add(f"arith.negf {second.name} :", second.shape, -second.array)
        op = f"tensor.concat dim(2) {second.name}, {first.name} : ({first.type}, {first.type}) ->"
        turned = self.add(op, x.shape, np.concatenate([second.array, first.array], 2))
        cos, sin = (self.floats(self.n, 2 * distance) for _ in range(2))
        body = "%p = arith.mulf %in0, %in2 : f32 %y = math.fma %in1, %in3, %p : f32"
        array = x.array * cos.array[:, None] + turned.array * sin.array[:, None]
        return self.join(self.generic("nhd,nhd,nd,nd->nhd", [x, turned, cos, sin], x, body, array))

    def scatter(self, x, cache):
        """Into distinct rows, of which some may not exist."""
        rows = self.rng.permutation(len(cache.array) + 2)[: self.tokens] - 1
        places, array = self.given((self.n, 1), rows[:, None], "i64"), cache.array.copy()
        exists = (rows >= 0) & (rows < len(array))
        array[rows[exists]] = x.array[exists]
        op = f"tensor.scatter {x.name} into {cache.name}[{places.name}] scatter_dims([0]) unique"
        return self.add(f"{op} : ({x.type}, {cache.type}, {places.type}) ->", cache.shape, array)

    def insert(self, x, cache, row):
        """From a row that a scalar argument gives."""
        position, array = f"%a{len(self.arguments)}", cache.array.copy()
        self.arguments.append(f"{position} : index")
        self.inputs.append(np.int64(row))
        for offset, values in enumerate(x.array):
            if 0 <= row + offset < len(array):
                array[row + offset] = values
        place = f"[{position}, 0] [{self.sizes(x.shape)}] [1, 1]"
        op = f"tensor.insert_slice {x.name} into {cache.name}{place} : {x.type} into"
        return self.add(op, cache.shape, array)

    def write(self, *results):
        types, body = ", ".join(it.type for it in results), "\n".join(self.lines)
        return (
            f"func.func @f({', '.join(self.arguments)}) -> ({types}) {{\n"
            f"%c0 = arith.constant 0 : index\n{body}\n"
            f"return {', '.join(it.name for it in results)} : {types}\n}}\n"
        )

    def run(self, results, *flags):
        arrays = run_kernel(self.write(*results), self.inputs, *flags, results=len(results))
        return arrays if len(results) > 1 else [arrays]
