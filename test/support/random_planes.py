"""Makes up formats whose planes have cells of any size and layout, with a NumPy writer for each."""

import math
from dataclasses import dataclass

import numpy as np


def divide_up(count, size):
    return -(-count // size)


@dataclass
class Layout:
    rows: int = 1
    columns: int = 1
    # The place of row r in its column of a tile is r * stride modulo the rows.
    stride: int = 1
    k_major: bool = False

    def __str__(self):
        order = f"{self.rows} * col + (row * {self.stride}) mod {self.rows}"
        tile = f"tile = {self.rows} x {self.columns}, order(row, col) = {order}"
        return f"#bquant.layout<{tile}{', k_major' * self.k_major}>"

    def store(self, cells, rng):
        """From the [rows, columns, bits] of a matrix of cells to lines of bytes."""
        down, across = divide_up(len(cells), self.rows), divide_up(cells.shape[1], self.columns)
        tiles = rng.integers(0, 2, (down, across, self.columns, self.rows, cells.shape[2]), "u1")
        row, column = np.indices(cells.shape[:2])
        place = row * self.stride % self.rows
        tiles[row // self.rows, column // self.columns, column % self.columns, place] = cells
        lines = tiles.swapaxes(0, 1) if self.k_major else tiles
        return np.packbits(lines.reshape(len(lines), -1), axis=1, bitorder="little")


def to_bits(numbers, width):
    return (numbers.astype(np.int64)[..., None] >> np.arange(width) & 1).astype(np.uint8)


class RandomPlanes:
    """`scale * (code - zero)`, or `scale * table[code]`, with a plane for each of the three."""

    def __init__(self, pick):
        self.block = pick.choice([8, 32, 32, 64, 128, 128])
        self.width = pick.choice([2, 3, 4, 4, 4, 4, 8])
        self.span = pick.choice([1, 2, 8, 8, 8, self.block])
        self.zero_width = pick.choice([0, self.width, self.width, 8])
        has_table = self.width <= 4 and not self.zero_width
        self.table = np.float32([pick.uniform(-1, 1) for _ in range(has_table << self.width)])
        self.excess = pick.choice([0, 0, 1])
        self.is_indexed = pick.random() < 0.15
        # What has a scale, and what a zero point: a block, a row or a run of several blocks.
        kinds = ["block"] if self.is_indexed else ["block"] * 5 + ["row", "run"]
        self.kinds = {name: pick.choice(kinds) for name in ("scales", "zeros")}
        self.run = self.block * pick.choice([2, 3, 256])
        self.bits = {"codes": self.width * self.span, "scales": 16, "zeros": self.zero_width}
        if not self.zero_width:
            del self.bits["zeros"], self.kinds["zeros"]
        self.multiple = self.block if "run" in self.kinds.values() else self.span
        self.layouts = {
            name: self.draw_layout(pick) for name in self.bits if self.kinds.get(name) != "run"
        }

    @staticmethod
    def draw_layout(pick):
        rows, columns = pick.choice([(1, 1)] * 4 + [(8, 1), (8, 1), (4, 1), (3, 2)])
        return Layout(rows, columns, pick.choice([1, 5]), pick.random() < 0.6)

    def describe(self, is_indexed):
        cells = {"block": " by groups" * is_indexed, "row": " per row"}
        cells["run"] = f" per {self.run} elements"
        clauses = [f"block = {self.block}", *["plane groups = index"] * is_indexed]
        clauses.append(f"plane codes = {self.bits['codes']} bits per {self.span} elements")
        clauses += [f"plane {n} = {self.bits[n]} bits{cells[k]}" for n, k in self.kinds.items()]
        code = f"u{self.width}(codes, bit {self.width} * i)"
        if len(self.table):
            values = ", ".join(f"{value:.9e}" for value in self.table)
            clauses.append(f"table levels = dense<[{values}]> : tensor<{len(self.table)}xf32>")
            code = f"levels[{code}]"
        elif self.zero_width:
            code += f" - u{self.zero_width}(zeros, bit 0) - {self.excess}"
        clauses += ["scale(g) = f16(scales, byte 0)", f"code(i) = {code}"]
        return "#bquant.format<" + ",\n  ".join(clauses) + ">"

    def __str__(self):
        """The format and the layouts, as a tensor's type has them."""
        layouts = [f", {name} = {layout}" for name, layout in self.layouts.items()]
        return self.describe(self.is_indexed) + "".join(layouts)

    def random_matrix(self, rng, rows, depth):
        row, k = np.indices((rows, depth))
        groups = np.arange(depth) // self.block
        groups = rng.permutation(groups) if self.is_indexed else groups
        codes = rng.integers(0, 1 << self.width, (rows, depth))
        cells = {"codes": to_bits(codes, self.width).reshape(rows, depth // self.span, -1)}
        spread = {}
        for name, kind in self.kinds.items():
            where = {
                "block": (row, groups[k]),
                "row": (row, 0 * k),
                "run": (0 * row, (row * depth + k) // self.run),
            }[kind]
            shape = [indices.max() + 1 for indices in where]
            if name == "scales":
                numbers = rng.uniform(-2, 2, shape).astype(np.float16)
            else:
                numbers = rng.integers(0, 1 << self.zero_width, shape, np.uint16)
            cells[name] = to_bits(numbers.view(np.uint16), self.bits[name])
            spread[name] = numbers[where].astype(np.float32)
        if len(self.table):
            codes = self.table[codes]
        elif self.zero_width:
            codes = codes - spread["zeros"] - self.excess
        planes = [self.layouts.get(name, Layout()).store(cells[name], rng) for name in cells]
        index = [groups.astype("<i4").view(np.uint8)[None]] * self.is_indexed
        return [*index, *planes, codes.astype(np.float32) * spread["scales"]]

    def random_tensor(self, rng, shape):
        """As `oracle.random_tensor`: the planes, and their f32 values."""
        matrices = [self.random_matrix(rng, *shape[-2:]) for _ in range(math.prod(shape[:-2]))]
        stacks = [np.stack(parts) for parts in zip(*matrices, strict=True)]
        *planes, values = (stack.reshape(*shape[:-2], *stack.shape[1:]) for stack in stacks)
        return planes, values
