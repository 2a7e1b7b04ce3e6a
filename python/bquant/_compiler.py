"""Compiles text to a loaded library, through `quant-compile` and its cache."""

import os
import re
import subprocess
import tempfile
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ._library import Library
from ._tools import get_command

if TYPE_CHECKING:
    from .torch import Ops

_DIAGNOSTIC = re.compile(r"^(.*?):(\d+):(\d+): (error|warning|note): (.*)$", re.MULTILINE)


class Diagnostic(NamedTuple):
    """What the compiler said of one place. Lines and columns count from 1."""

    #: "<stdin>" for the text itself, unless it has locations of its own.
    file: str
    line: int
    column: int
    #: "error", "warning" or "note".
    severity: str
    message: str


class CompileError(ValueError):
    """Its text is all that the compiler printed."""

    @property
    def diagnostics(self) -> tuple[Diagnostic, ...]:
        return _parse_diagnostics(str(self))


class CompileWarning(UserWarning):
    """The text compiled, but perhaps to slow kernels."""


def _parse_diagnostics(printed: str) -> tuple[Diagnostic, ...]:
    return tuple(
        Diagnostic(file, int(line), int(column), severity, message)
        for file, line, column, severity, message in _DIAGNOSTIC.findall(printed)
    )


def get_flags(
    target: str | None,
    shape: Mapping[str, int] | None,
    max_columns: int | None,
    batch_invariant: bool,
    tuning: str | os.PathLike[str] | None,
) -> tuple[str, ...]:
    values = {
        "target": target,
        "shape": ",".join(f"{name}={size}" for name, size in (shape or {}).items()) or None,
        "max-columns": max_columns,
        "batch-invariant": batch_invariant or None,
        "tuning": tuning and Path(tuning).absolute(),
    }
    return tuple(f"--{name}={value}" for name, value in values.items() if value is not None)


#: They are removed when the process ends.
_folders: list["tempfile.TemporaryDirectory[str]"] = []


def build_library(text: str, flags: tuple[str, ...]) -> Library:
    # A process loads each path once, so every library gets a folder of its own.
    _folders.append(folder := tempfile.TemporaryDirectory(prefix="bquant-"))
    path = Path(folder.name, "libkernels.so")
    command = [*get_command("quant-compile"), "-", *flags, "--emit=shared", "-o", str(path)]
    finished = subprocess.run(command, input=text.encode(), capture_output=True, check=False)
    printed = finished.stderr.decode(errors="replace").strip()
    if finished.returncode != 0:
        raise CompileError(printed or f"quant-compile ended with status {finished.returncode}")
    for file, line, column, severity, message in _parse_diagnostics(printed):
        if severity == "warning":
            warnings.warn(f"{file}:{line}:{column}: {message}", CompileWarning, stacklevel=3)
    return Library(path)


def compile_library(
    text: str,
    *,
    target: str | None = None,
    shape: Mapping[str, int] | None = None,
    max_columns: int | None = None,
    batch_invariant: bool = False,
    tuning: str | os.PathLike[str] | None = None,
) -> Library:
    """Compiles a module. The keywords are the flags of `quant-compile`, and have its defaults."""
    return build_library(text, get_flags(target, shape, max_columns, batch_invariant, tuning))


def compile(
    text: str,
    *,
    target: str | None = None,
    shape: Mapping[str, int] | None = None,
    max_columns: int | None = None,
    batch_invariant: bool = False,
    tuning: str | os.PathLike[str] | None = None,
) -> "Ops":
    """As `compile_library`, but gives PyTorch ops, by default for the current device."""
    from .torch import _devices, _ops

    flags = get_flags(target or _devices.get_target(), shape, max_columns, batch_invariant, tuning)
    return _ops.compile_once(text, flags, Path(tuning).read_bytes() if tuning else b"")
