"""What a function takes, and whether given arrays fit it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ._sizes import Expression, evaluate, solve

#: Whether a comparison of sizes is known to hold. A size that depends on data leaves it open.
Decider = Callable[[Any], bool]


class View(NamedTuple):
    """How an array lies in memory. `type` is "f32", "bf16", "i32", "u8" and so on."""

    type: str
    shape: tuple[int, ...]
    #: In bytes.
    strides: tuple[int, ...]


class Plan(NamedTuple):
    """What a call on arguments of certain shapes needs."""

    #: In the order of `Signature.size_names`.
    sizes: tuple[int, ...]
    results: tuple[View, ...]


def get_element_bytes(type_name: str) -> int:
    return int(type_name.lstrip("bfiu")) // 8


@dataclass(frozen=True)
class Buffer:
    """One pointer of a call: a dense tensor, or a plane of a quantized one."""

    name: str
    #: A plane is "u8", and its last dimension is the bytes of a row.
    type: str
    #: For a plane, the name of its format; otherwise empty.
    format: str
    #: The checkpoint tensor that it was imported from, or empty.
    tensor: str
    alignment: int
    shape: Sequence[Expression]
    strides: Sequence[Expression]

    def get_view(self, sizes: Mapping[str, int]) -> View:
        return View(
            self.type,
            tuple(evaluate(size, sizes) for size in self.shape),
            tuple(evaluate(stride, sizes) for stride in self.strides),
        )


class Signature:
    """The buffers and dynamic sizes of a function, from its entry in a library's description."""

    def __init__(self, entry: Mapping[str, Any]) -> None:
        def get_buffers(*, results: bool) -> tuple[Buffer, ...]:
            return tuple(
                Buffer(**{field: buffer[field] for field in Buffer.__dataclass_fields__})
                for buffer in entry["buffers"]
                if buffer["result"] == results
            )

        self.name: str = entry["name"]
        self.size_names: tuple[str, ...] = tuple(entry["sizes"])
        self.arguments = get_buffers(results=False)
        self.results = get_buffers(results=True)

    def plan(
        self, views: Sequence[View], given: Mapping[str, int] | None = None, holds: Decider = bool
    ) -> Plan:
        """Checks one view for each argument, and works out the sizes that are not `given`.

        Raises TypeError for a wrong count or type, and ValueError for a wrong shape or stride.
        """
        self._check_types(views)
        sizes = self._infer_sizes(views, given or {}, holds)
        for buffer, view in zip(self.arguments, views, strict=True):
            self._check_layout(buffer, view, buffer.get_view(sizes), holds)
        return Plan(
            tuple(sizes[name] for name in self.size_names),
            tuple(result.get_view(sizes) for result in self.results),
        )

    def check_count(self, count: int) -> None:
        if count != len(self.arguments):
            names = ", ".join(buffer.name for buffer in self.arguments)
            raise TypeError(f"{self.name} takes ({names}), but got {count} arguments")

    def _check_types(self, views: Sequence[View]) -> None:
        self.check_count(len(views))
        for buffer, view in zip(self.arguments, views, strict=True):
            subject = f"{self.name}: '{buffer.name}'"
            if view.type != buffer.type:
                raise TypeError(f"{subject} must be {buffer.type}, but is {view.type}")
            if len(view.shape) != len(buffer.shape):
                raise ValueError(
                    f"{subject} must have rank {len(buffer.shape)}, but has shape {view.shape}"
                )

    def _infer_sizes(
        self, views: Sequence[View], given: Mapping[str, int], holds: Decider
    ) -> dict[str, int]:
        if unknown := given.keys() - self.size_names:
            raise TypeError(f"{self.name} has no size '{min(unknown)}'")
        sizes = dict(given)

        def learn(expression: Expression, value: int) -> None:
            if solution := solve(expression, value):
                sizes.setdefault(*solution)

        pairs = list(zip(self.arguments, views, strict=True))
        for buffer, view in pairs:
            for size, value in zip(buffer.shape, view.shape, strict=True):
                learn(size, value)
        for buffer, view in pairs:
            for size, stride, value in zip(view.shape, buffer.strides, view.strides, strict=True):
                # The stride of a single element is arbitrary, and may not even be aligned.
                learn(stride, 0 if holds(size <= 1) else value)
        try:
            # Results with a stride left open are made dense.
            for result in self.results:
                dense = get_element_bytes(result.type)
                for size, stride in zip(result.shape[::-1], result.strides[::-1], strict=True):
                    learn(stride, dense)
                    dense = evaluate(stride, sizes) * evaluate(size, sizes)
            return {name: sizes[name] for name in self.size_names}
        except KeyError as missing:
            raise ValueError(
                f"{self.name}: the arguments do not tell size {missing}; give it by name"
            ) from None

    def _check_layout(self, buffer: Buffer, view: View, expected: View, holds: Decider) -> None:
        subject = f"{self.name}: '{buffer.name}'"
        if any(
            holds(got != wanted) for got, wanted in zip(view.shape, expected.shape, strict=True)
        ):
            raise ValueError(f"{subject} must have shape {expected.shape}, but has {view.shape}")
        strides = zip(view.shape, view.strides, expected.strides, strict=True)
        differs = any(holds(got != wanted) and holds(size > 1) for size, got, wanted in strides)
        if differs and all(holds(size > 0) for size in view.shape):
            raise ValueError(
                f"{subject} must have strides {expected.strides} in bytes, but has {view.strides}"
            )
