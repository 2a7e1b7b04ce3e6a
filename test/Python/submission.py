# REQUIRES: torch
# RUN: rm -rf %t && mkdir %t && cd %t && %if !gpu %{ %mock_cuda %} %python %s %examples/contest
"""A generated submission needs no bquant, and is right on an embedded shape and on another."""

import runpy
import sys
from pathlib import Path
from unittest import TestCase

import torch

from torch_device import choose_device

sys.path.append(sys.argv[1])
from evaluate import draw_data, is_correct
from make_submission import make_submission
from problems import Shape

device, target = choose_device()
torch.manual_seed(0)
for problem, n in [("gemv", 1), ("gemm", 128)]:
    embedded, other = Shape(128, n, 256), Shape(128, n, 512, 2)
    text = make_submission(problem, [embedded], [f"--target={target}"])
    assert "import bquant" not in text and "from bquant" not in text
    Path("submission.py").write_text(text)
    kernel = runpy.run_path("submission.py")["custom_kernel"]
    with torch.device(device):
        for shape in (embedded, other):
            data = draw_data(shape)
            assert is_correct(kernel, data), shape
    with TestCase().assertRaisesRegex(ValueError, "'c' is not laid out as in the contest"):
        kernel((*data[:-1], data[-1].contiguous()))
