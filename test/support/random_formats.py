"""Makes up valid formats, each with a NumPy decoder that shares nothing with the compiler."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import ml_dtypes
import numpy as np

import oracle

READERS = oracle.FLOAT_TYPES | {"e2m1": oracle.E2M1, "e4m3": oracle.E4M3, "e8m0": oracle.E8M0}
READERS |= {"e2m3": oracle.E2M3, "e3m2": oracle.E3M2, "e5m2": oracle.E5M2}


@dataclass
class Term:
    text: str
    # From each plane's [blocks, bits] to [blocks, indices], of int64 or float32.
    evaluate: Callable

    def _combine(self, symbol, operation, other):
        def evaluate(bits):
            values = [self.evaluate(bits), other.evaluate(bits)]
            if any(value.dtype == np.float32 for value in values):
                values = [value.astype(np.float32) for value in values]
            return operation(*values)

        return Term(f"({self.text} {symbol} {other.text})", evaluate)

    def __add__(self, other):
        return self._combine("+", np.add, other)

    def __sub__(self, other):
        return self._combine("-", np.subtract, other)

    def __mul__(self, other):
        return self._combine("*", np.multiply, other)


def constant(value):
    array = np.full((1, 1), value, np.float32 if isinstance(value, float) else np.int64)
    return Term(str(value), lambda bits: array)


def divisors(number):
    return [divisor for divisor in range(1, number + 1) if number % divisor == 0]


class RandomFormat:
    """Most are regular enough to decode by words; an `odd` one has odd sizes and places."""

    def __init__(self, rng):
        self.rng = rng
        self.odd = rng.random() < 0.25
        self.block = rng.choice([1, 3, 8, 20, 24, 48, 96] if self.odd else [16, 32, 64, 128, 256])
        self.group = rng.choice([size for size in divisors(self.block) if self.odd or size >= 16])
        self.used_bits = [0] * rng.choice([1, 1, 2, 3])
        self.tables = []
        # Where floats lie, so that they can be given moderate values.
        self.float_fields = []
        self.terms = {}
        for clause in rng.sample(["scale", "offset", "code"], 3):
            self.count = self.block // (1 if clause == "code" else self.group)
            if rng.random() < {"scale": 0.9, "offset": 0.3, "code": 1}[clause]:
                self.terms[clause] = self.make_code() if clause == "code" else self.make_scale()
        self.plane_bytes = [max(math.ceil(bits / 8), 1) for bits in self.used_bits]

    def __str__(self):
        clauses = [f"block = {self.block}, group = {self.group}"]
        clauses += [f"plane p{n} = {size} bytes" for n, size in enumerate(self.plane_bytes)]
        clauses += self.tables
        clauses += [f"{clause}(i) = {term.text}" for clause, term in self.terms.items()]
        return "#bquant.format<" + ",\n  ".join(clauses) + ">"

    def place(self, width, sharing=1):
        """Finds room for a field that `sharing` indices share, in a shuffled mixed-radix order.

        Returns the place as text, its plane, and the [indices, width] positions of its bits.
        """
        rng = self.rng
        divisor, digits = math.gcd(sharing, self.count), []
        while divisor < self.count:
            radix = rng.choice(divisors(self.count // divisor)[1:])
            radix = self.count // divisor if len(digits) == 2 else radix
            digits.append((divisor, radix))
            divisor *= radix
        rng.shuffle(digits)
        plane = rng.randrange(len(self.used_bits))
        alignment = rng.choice([1, 8] if self.odd else [8, 16, 32, 32])
        start = self.used_bits[plane] + -self.used_bits[plane] % alignment
        step = width if rng.random() < 0.7 else 1 << (width - 1).bit_length()
        text, positions = str(start), np.full(self.count, start)
        for divisor, radix in digits:
            digit, values = f"(i floordiv {divisor}) mod {radix}", self.indices // divisor % radix
            if rng.random() < 0.1:
                digit, values = f"{radix - 1} - {digit}", radix - 1 - values
            text, positions = f"{text} + {step} * ({digit})", positions + step * values
            step *= radix
        self.used_bits[plane] = start + step
        return f"p{plane}, bit {text}", plane, positions[:, None] + np.arange(width)

    @property
    def indices(self):
        return np.arange(self.count)

    def make_bits(self, width, sharing=1):
        """One field, or two concatenated; also returns the planes and positions of their bits."""
        low = self.rng.randrange(1, width) if width > 1 and self.rng.random() < 0.25 else width
        parts = [(size, *self.place(size, sharing)) for size in (low, width - low) if size]
        text = ", ".join(f"u{size}({place})" for size, place, _, _ in parts)
        places = [(plane, positions) for _, _, plane, positions in parts]

        def evaluate(bits):
            joined = np.concatenate([bits[plane][:, at] for plane, at in places], axis=2)
            return joined @ (1 << np.arange(width))

        return Term(f"concat({text})" if len(parts) > 1 else text, evaluate), places

    def make_unsigned(self, width, sharing=1):
        return self.make_bits(width, sharing)[0]

    def make_signed(self, width):
        raw, half = self.make_unsigned(width), 1 << width - 1
        return Term(f"i{width}({raw.text})", lambda bits: (raw.evaluate(bits) ^ half) - half)

    def make_float(self, reader, sharing=1):
        dtype = np.dtype(READERS[reader])
        raw, places = self.make_bits(ml_dtypes.finfo(dtype).bits, sharing)
        self.float_fields.append((dtype, places))
        return Term(
            f"{reader}({raw.text})",
            lambda bits: raw.evaluate(bits).astype(f"u{dtype.itemsize}").view(dtype).astype("f4"),
        )

    def make_lookup(self, width, columns, choices, sharing=None):
        """Looks up a table of `choices` by a field that a row's columns share."""
        table = np.array([self.rng.choices(choices, k=columns) for _ in range(1 << width)])
        element = "f32" if table.dtype.kind == "f" else "i32"
        name, shape = f"t{len(self.tables)}", f"{len(table)}x{columns}x{element}"
        self.tables.append(f"table {name} = dense<{table.tolist()}> : tensor<{shape}>")
        table = table.astype(np.float32 if element == "f32" else np.int64)
        row, column = self.make_unsigned(width, sharing or columns), self.indices % columns
        text = f"{name}[{row.text}, i mod {columns}]"
        return Term(text, lambda bits: table[row.evaluate(bits), column])

    def make_sign(self):
        if self.rng.random() < 0.5:
            return constant(1) - constant(2) * self.make_unsigned(1, self.rng.choice([1, 1, 8, 32]))
        byte, shift = self.make_lookup(5, 1, range(256), sharing=8), self.indices % 8
        bit = Term(f"bit({byte.text}, i mod 8)", lambda bits: byte.evaluate(bits) >> shift & 1)
        return constant(1) - constant(2) * bit

    def make_piecewise(self, make):
        bound = self.rng.choice([self.count // 2, self.rng.randint(0, self.count)])
        first, second, is_first = make(), make(), self.indices < bound
        return Term(
            f"(if i below {bound} then {first.text} else {second.text})",
            lambda bits: np.where(is_first, first.evaluate(bits), second.evaluate(bits)),
        )

    def make_integer(self):
        rng = self.rng
        width = rng.choice([1, 2, 3, 5, 7, 9, 12] if self.odd else [1, 2, 2, 3, 4, 4, 4, 5, 6, 8])
        zero = rng.choice([0, 1 << width - 1, rng.randrange(1 << width)])
        return rng.choice(
            [
                lambda: self.make_unsigned(width) - constant(zero),
                lambda: self.make_unsigned(width) - constant(zero),
                lambda: self.make_signed(width + 1 if width == 1 else width),
                lambda: constant(rng.choice([2, 3, -1])) * self.make_unsigned(width) + constant(1),
                lambda: self.make_lookup(min(width, 8), 1, range(-128, 128)),
            ]
        )()

    def make_code(self):
        rng = self.rng

        def make_grid(choices):
            return self.make_lookup(rng.randint(3, 9), rng.choice([2, 4, 4, 8, 8]), choices)

        return rng.choice(
            [self.make_integer] * 6
            + [
                lambda: make_grid(range(-128, 128)),
                lambda: make_grid(range(rng.choice([0, 1]), 64)) * self.make_sign(),
                lambda: make_grid(range(1, 16, 2)) * self.make_sign(),
                lambda: self.make_lookup(4, 1, range(rng.choice([-64, -2]), 64)),
                lambda: constant(8) * make_grid([-1, 0, 1]) + self.make_sign(),
                lambda: self.make_integer() + self.make_integer(),
                lambda: self.make_piecewise(self.make_integer),
                lambda: self.make_lookup(rng.randint(2, 5), 1, self.make_levels()),
                lambda: self.make_float(rng.choice(["e2m1", "e2m1", "e4m3", "f16", "bf16"])),
                lambda: self.make_float(rng.choice(["e2m3", "e3m2", "e5m2"])),
            ]
        )()

    def make_levels(self):
        return [round(self.rng.uniform(-2, 2), 3) for _ in range(32)]

    def make_scale(self):
        rng = self.rng
        reader = rng.choice(["f16", "f16", "bf16", "f32", "e4m3", "e8m0", "e5m2", "e3m2"])

        def make_two_levels():
            return self.make_float(reader, self.count) * self.make_integer()

        return rng.choice(
            [
                lambda: self.make_float(reader),
                lambda: self.make_float(reader) * constant(rng.choice([0.125, -0.3])),
                lambda: make_two_levels() * constant(rng.choice([0.01, 0.25, -3.0])),
                lambda: constant(0) - make_two_levels(),
                lambda: self.make_piecewise(lambda: self.make_float(reader)),
                lambda: self.make_lookup(rng.randint(2, 8), 1, self.make_levels()),
            ]
        )()

    def random_tensor(self, rng, shape):
        """As `oracle.random_tensor`: the planes, and their f32 values."""
        blocks = math.prod(shape) // self.block
        bits = [rng.integers(0, 2, (blocks, 8 * size), np.uint8) for size in self.plane_bytes]
        for dtype, places in self.float_fields:
            values = rng.uniform(0.25, 4, (blocks, len(places[0][1])))
            values *= 1 if dtype == oracle.E8M0 else rng.choice([-1, 1], values.shape)
            raw = values.astype(dtype).view(f"u{dtype.itemsize}").astype(np.int64)[..., None]
            for plane, positions in places:
                bits[plane][:, positions] = raw >> np.arange(positions.shape[1]) & 1
                raw >>= positions.shape[1]

        values = self.terms["code"].evaluate(bits).astype(np.float32)
        for clause, operation in [("scale", np.multiply), ("offset", np.add)]:
            if clause in self.terms:
                factor = self.terms[clause].evaluate(bits).repeat(self.group, axis=1)
                values = operation(values, factor)
        planes = [np.packbits(plane, axis=1, bitorder="little") for plane in bits]
        return [plane.reshape(*shape[:-1], -1) for plane in planes], values.reshape(shape)
