"""Times Humming (`humming-kernels`), which repacks its weights, on bf16 activations."""

import copy
from collections import defaultdict
from collections.abc import Iterator
from functools import partial

import torch
from cases import Case, count_copies, get_humming_format
from humming.layer import HummingLayer
from results import Result
from time_torch import draw, time_graph

# Its description of each of our formats, and the bits of a weight.
SCHEMES = {
    "int4:bf16": ({"dtype": "uint4", "group_size": 128}, 4.125),
    "nvfp4:bf16": (
        {
            "dtype": "float4e2m1",
            "group_size": 16,
            "scale_dtype": "float8e4m3",
            "scale_2_type": "tensor",
        },
        4.5,
    ),
}


def time_humming(cases: list[Case]) -> Iterator[Result]:
    """Takes the better time of its default launch and its dependent launch."""
    sweeps = defaultdict(set)
    for case in cases:
        if get_humming_format(case) in SCHEMES:
            sweeps[get_humming_format(case), case.m, case.k].add(case.n)
    for (name, m, k), columns in sweeps.items():
        scheme, bits = SCHEMES[name]
        size = int(m * k * bits / 8)
        layer = HummingLayer(
            shape_n=m, shape_k=k, weight_config=dict(scheme), torch_dtype=torch.bfloat16
        ).cuda()
        layer.requires_grad_(False).load_from_unquantized(draw(m, k))
        layer.transform()
        layers = [copy.deepcopy(layer) for _ in range(count_copies(size))]
        for n in sorted(columns):
            x = draw(n, k)
            with torch.no_grad():
                us = min(
                    time_graph([partial(own, x, use_pdl=overlaps) for own in layers])
                    for overlaps in (None, True)
                )
            yield Result(name, m, k, n, size, us)
