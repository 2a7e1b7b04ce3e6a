"""Keeps a model quantized in `transformers`: give `from_pretrained` a `BquantConfig`."""

from ._quantizer import BquantConfig, LayerWarning

__all__ = ["BquantConfig", "LayerWarning"]
