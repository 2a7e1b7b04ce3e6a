"""What layers compute, as data and as the text of a function."""

import functools
import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

#: Each takes `%g` to `%active`, in f32.
ACTIVATIONS = {
    "silu": """%negated = arith.negf %g : f32
      %power = math.exp %negated : f32
      %divisor = arith.addf %power, %one : f32
      %active = arith.divf %g, %divisor : f32""",
    "gelu": """%root = arith.constant 0.70710678 : f32
      %inner = arith.mulf %g, %root : f32
      %odd = math.erf %inner : f32
      %halved = arith.mulf %g, %half : f32
      %active = math.fma %halved, %odd, %halved : f32""",
    "gelu_tanh": """%linear = arith.constant 0.79788456 : f32
      %cubic = arith.constant 0.035677408 : f32
      %square = arith.mulf %g, %g : f32
      %factor = math.fma %square, %cubic, %linear : f32
      %inner = arith.mulf %g, %factor : f32
      %odd = math.tanh %inner : f32
      %halved = arith.mulf %g, %half : f32
      %active = math.fma %halved, %odd, %halved : f32""",
}


class Weights(NamedTuple):
    """A layer's operands, by their types. An empty one is absent."""

    type: str
    scale: str = ""
    scale_divides: bool = False
    bias: str = ""

    @property
    def shape(self) -> tuple[int, ...]:
        if not (sizes := re.match(r"\s*!bquant\.tensor<\s*((?:\d+x){1,2}\d+)\s*,", self.type)):
            raise ValueError(f"'{self.type}' is no !bquant.tensor of two or three known sizes")
        return tuple(map(int, sizes[1].split("x")))


class Recipe(NamedTuple):
    """`kind` is "each" for a result of each layer, "rows" for a lookup, or an activation."""

    kind: str
    layers: tuple[Weights, ...]
    #: Of an RMSNorm of x, which the call then brings a gain for.
    epsilon: float | None = None
    #: Whether the call brings a residual for the one result.
    adds: bool = False

    def get_widths(self) -> list[int]:
        """The last size of each result."""
        layers = self.layers if self.kind == "each" else self.layers[:1]
        return [layer.shape[-1 if self.kind == "rows" else -2] for layer in layers]


class Inputs(NamedTuple):
    """What a call brings: element types, and the sizes of x between its first and its last."""

    x: str
    y: str
    middle: tuple[int, ...] = ()
    ids: str = ""
    mix: str = ""
    slots: int = 0
    gain: str = ""


def write_recipe(
    kind: str, layers: Sequence[str], epsilon: str = "null", adds: bool = False
) -> str:
    """`layers` and `epsilon` are JSON. A recipe is text, so that a traced graph can hold it."""
    rest = epsilon + (",true" if adds else "")
    return '["' + kind + '",[' + ",".join(layers) + "]," + rest + "]"


@functools.cache
def read_recipe(text: str) -> Recipe:
    kind, layers, *rest = json.loads(text)
    return Recipe(kind, tuple(Weights(*fields) for fields in layers), *rest)


def get_tensor_type(element: str, *sizes: Any) -> str:
    return f"tensor<{''.join(f'{size}x' for size in sizes)}{element}>"


class _FunctionText:
    def __init__(self) -> None:
        self.arguments: list[str] = []
        self.lines: list[str] = []

    def take(self, name: str, type_name: str) -> str:
        dims = ", ".join(['"N"'] + ['""'] * (type_name.count("x") - 1))
        named = f" {{bquant.dims = [{dims}]}}" if type_name.startswith("tensor<?") else ""
        self.arguments.append(f"%{name}: {type_name}{named}")
        return f"%{name} : {type_name}"

    def convert(self, name: str, operand: str, element: str) -> str:
        """To or from f32."""
        converted = re.sub(r"b?f\d+>", f"{element}>", operand.partition(" : ")[2])
        op = "bitcast" if operand.endswith(converted) else "extf" if element == "f32" else "truncf"
        self.lines.append(f"%{name} = arith.{op} {operand} to {converted}")
        return converted

    def take_scale(self, name: str, layer: Weights) -> str:
        operand = self.take(name, layer.scale)
        if not layer.scale_divides:
            return operand
        wide = self.convert(f"{name}_wide", operand, "f32")
        self.lines += [
            f"%{name}_one = arith.constant dense<1.0> : {wide}",
            f"%{name}_inverse = arith.divf %{name}_one, %{name}_wide : {wide}",
        ]
        return f"%{name}_inverse : {wide}"

    def finish(self, name: str, results: dict[str, str]) -> str:
        types = ", ".join(results.values())
        lines = [*self.lines, f"return {', '.join(results)} : {types}"]
        head = f"func.func @{name}({', '.join(self.arguments)}) -> ({types}) {{"
        return "\n  ".join([head, *lines]) + "\n}\n"


def _write_lookup(layer: Weights, inputs: Inputs) -> str:
    text, y = _FunctionText(), get_tensor_type(inputs.y, "?", layer.shape[-1])
    clauses = f"rows({text.take('x', get_tensor_type(inputs.x, '?'))})"
    text.take("weight", layer.type)
    if layer.scale:
        clauses += f" scale({text.take_scale('scale', layer)})"
    text.lines.append(f"%y = bquant.dequantize %weight {clauses} : {layer.type} to {y}")
    return text.finish("rows", {"%y": y})


def _write_norm(text: _FunctionText, x: str, depth: int, epsilon: float, inputs: Inputs) -> None:
    """Takes `%x` to `%normed`."""
    gains = text.convert("gains", text.take("gain", get_tensor_type(inputs.gain, depth)), "f32")
    wide = text.convert("wide", f"%x : {x}", "f32")
    maps = ", ".join(f"affine_map<(n, k) -> ({it})>" for it in ("n, k", "n", "k", "n, k"))
    text.lines.append(f"""%first = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %count = tensor.dim %x, %first : {x}
  %zeros = tensor.splat %zero[%count] : tensor<?xf32>
  %squares = linalg.reduce ins(%wide : {wide}) outs(%zeros : tensor<?xf32>) dimensions = [1]
    (%a: f32, %sum: f32) {{
      %next = math.fma %a, %a, %sum : f32
      linalg.yield %next : f32
    }}
  %scaled = linalg.generic {{indexing_maps = [{maps}], iterator_types = ["parallel", "parallel"]}}
      ins(%wide, %squares, %gains : {wide}, tensor<?xf32>, {gains}) outs(%wide : {wide}) {{
  ^bb0(%a: f32, %sum: f32, %g: f32, %unused: f32):
    %share = arith.constant {1 / depth:.9e} : f32
    %epsilon = arith.constant {epsilon:.9e} : f32
    %mean = math.fma %sum, %share, %epsilon : f32
    %factor = math.rsqrt %mean : f32
    %unit = arith.mulf %a, %factor : f32
    %product = arith.mulf %unit, %g : f32
    linalg.yield %product : f32
  }} -> {wide}""")
    text.convert("normed", f"%scaled : {wide}", inputs.x)


def write_function(recipe: Recipe, inputs: Inputs) -> str:
    """It takes x; any ids, mix and gain; each layer's planes, scale and bias; and any residual."""
    first = recipe.layers[0]
    if recipe.kind == "rows":
        return _write_lookup(first, inputs)
    text, x = _FunctionText(), get_tensor_type(inputs.x, "?", *inputs.middle, first.shape[-1])
    text.take("x", x)
    routing = "".join(
        f" {name}({text.take(name, get_tensor_type(element, '?', inputs.slots))})"
        for name, element in [("ids", inputs.ids), ("mix", inputs.mix)]
        if element
    )
    operand = "%x"
    if recipe.epsilon is not None:
        _write_norm(text, x, first.shape[-1], recipe.epsilon, inputs)
        operand = "%normed"
    leading = ["?", inputs.slots] if inputs.ids and not inputs.mix else ["?"]
    results = {}
    for i, layer in enumerate(recipe.layers):
        text.take(f"weight{i}", layer.type)
        clauses = routing
        if layer.scale:
            clauses += f" weight_scale({text.take_scale(f'scale{i}', layer)})"
        if layer.bias:
            clauses += f" bias({text.take(f'bias{i}', layer.bias)})"
        element = inputs.y if recipe.kind == "each" and not recipe.adds else "f32"
        y = results[f"%y{i}"] = get_tensor_type(element, *leading, layer.shape[-2])
        text.lines.append(
            f"%y{i} = bquant.matmul %weight{i}, {operand}{clauses} : {layer.type}, {x} -> {y}"
        )
    # The name shows in profiles.
    name = f"{recipe.kind}_{'_'.join(map(str, recipe.get_widths()))}x{first.shape[-1]}"
    sums, y = results["%y0"], get_tensor_type(inputs.y, *leading, first.shape[-2])
    if recipe.adds:
        text.convert("addend", text.take("residual", y), "f32")
        text.lines.append(f"%joined = arith.addf %y0, %addend : {sums}")
    elif recipe.kind == "each":
        return text.finish(name, results)
    else:
        text.lines.append(f"""%joined = linalg.map ins(%y0, %y1 : {sums}, {sums}) outs(%y0 : {sums})
    (%g: f32, %u: f32, %unused: f32) {{
      %one = arith.constant 1.0 : f32
      %half = arith.constant 0.5 : f32
      {ACTIVATIONS[recipe.kind]}
      %product = arith.mulf %active, %u : f32
      linalg.yield %product : f32
    }}""")
    return text.finish(name, {"%y": text.convert("y", f"%joined : {sums}", inputs.y)})
