"""Writes the text of functions for tests."""


def dense(shape, element="f32"):
    return "tensor<" + "".join(f"{size}x" for size in shape) + f"{element}>"


def quantized(shape, format, swizzled=False):
    layout = ", scales = swizzle_128x4" if swizzled else ""
    return f"!bquant.tensor<{'x'.join(map(str, shape))}, {format}{layout}>"


def matmul(w, x, y, *, name="f", through=None, attributes="", strides=None, first="w", **clauses):
    """A function of one product, from the types of its operands.

    `through` is the type that x is quantized to. Each clause, such as `ids`, adds an argument.
    The argument that `first` names comes first.
    """
    strides = strides or {}
    arguments = ", ".join(
        f"%{operand}: {kind}" + (f" {{{strides[operand]}}}" if operand in strides else "")
        for operand, kind in {first: None, "w": w, "x": x, **clauses}.items()
    )
    uses = "".join(f" {clause}(%{clause} : {kind})" for clause, kind in clauses.items())
    quantize = f"  %q = bquant.quantize %x : {x} to {through}\n" if through else ""
    return (
        f"func.func @{name}({arguments}) -> {y} {{\n{quantize}"
        f"  %y = bquant.matmul %w, {'%q' if through else '%x'}{uses} {{{attributes}}}"
        f" : {w}, {through or x} -> {y}\n  return %y : {y}\n}}\n"
    )


def schedule(fields):
    return f"bquant.schedule = #bquant.schedule<{fields}>"
