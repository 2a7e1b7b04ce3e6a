"""The expressions that a library's description gives for shapes and strides.

They use only operators, so that they also work on the symbolic integers of `torch.compile`.
"""

import operator
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

#: An integer, the name of a size, or `[operator, expression, expression]`.
Expression: TypeAlias = int | str | list[Any]

_OPERATORS: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": lambda lhs, rhs: lhs // rhs if rhs else 0,
    "%": lambda lhs, rhs: lhs % rhs if rhs else 0,
    "min": min,
    "max": max,
    "==": operator.eq,
    "<=": operator.le,
}


def evaluate(expression: Expression, sizes: Mapping[str, int]) -> int:
    if isinstance(expression, int):
        return expression
    if isinstance(expression, str):
        return sizes[expression]
    name, lhs, rhs = expression
    return _OPERATORS[name](evaluate(lhs, sizes), evaluate(rhs, sizes))


def solve(expression: Expression, value: int) -> tuple[str, int] | None:
    """The size that makes `expression` equal `value`, if it is one size times a fraction."""
    if isinstance(expression, str):
        return expression, value
    match expression:
        case ["*", inner, int(factor)] | ["*", int(factor), inner] if factor:
            return solve(inner, value // factor)
        case ["/", inner, int(divisor)]:
            return solve(inner, value * divisor)
    return None
