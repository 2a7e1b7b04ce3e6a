# RUN: %python %s
"""Sizes are inferred from arguments, and arguments that do not fit are refused."""

from unittest import TestCase

import numpy as np

from bquant import Plan, Signature, View
from harness import run_tests

raises = TestCase().assertRaisesRegex


def buffer(name, type_name, shape, strides, result=False):
    fields = {"name": name, "type": type_name, "shape": shape, "strides": strides}
    return fields | {"result": result, "format": "", "tensor": "", "alignment": 16}


def view(array):
    return View({"uint8": "u8", "float32": "f32"}[array.dtype.name], array.shape, array.strides)


ROW = ["*", ["/", "K", 32], 18]
PRODUCT = Signature(
    {
        "name": "f",
        "sizes": ["K", "N", "x_stride", "y_stride"],
        "buffers": [
            buffer("w", "u8", [5, ROW], [ROW, 1]),
            buffer("x", "f32", ["N", "K"], [["*", "x_stride", 4], 4]),
            buffer("y", "f16", ["N", 5], [["*", 2, "y_stride"], 2], result=True),
        ],
    }
)
W, X = np.zeros((5, 36), np.uint8), np.zeros((3, 80), np.float32)[:, :64]


def test_sizes_and_strides_are_inferred():
    assert PRODUCT.plan([view(W), view(X)]) == Plan((64, 3, 80, 5), (View("f16", (3, 5), (10, 2)),))
    assert PRODUCT.plan([view(W), view(X)], {"y_stride": 8}).results[0].strides == (16, 2)
    assert PRODUCT.plan([view(W), view(X[:0])]).results[0].shape == (0, 5)


def test_misfits_are_named():
    for arrays, error, message in [
        ([W], TypeError, r"f takes \(w, x\), but got 1"),
        ([W, W], TypeError, "'x' must be f32, but is u8"),
        ([W, X[0]], ValueError, "'x' must have rank 2"),
        ([W[:4], X], ValueError, r"'w' must have shape \(5, 36\), but has \(4, 36\)"),
        ([W, X[:, :32]], ValueError, r"'x' must have shape \(3, 64\)"),
        ([np.asfortranarray(W), X], ValueError, r"'w' must have strides \(36, 1\)"),
    ]:
        with raises(error, message):
            PRODUCT.plan([view(array) for array in arrays])
    with raises(TypeError, "no size 'M'"):
        PRODUCT.plan([view(W), view(X)], {"M": 1})


def test_a_size_hidden_by_padding_must_be_given():
    tiles = ["/", ["+", "M", 127], 128]
    buffers = [buffer("scales", "u8", [tiles, 512], [512, 1])]
    padded = Signature({"name": "g", "sizes": ["M"], "buffers": buffers})
    views = [view(np.zeros((2, 512), np.uint8))]
    with raises(ValueError, "do not tell size 'M'"):
        padded.plan(views)
    assert padded.plan(views, {"M": 130}).sizes == (130,)


run_tests(globals())
