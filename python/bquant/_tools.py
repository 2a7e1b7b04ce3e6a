"""The command-line tools: those of the wheel, or else those on the PATH."""

import os
import shutil
import signal
import sys
from pathlib import Path

_FOLDER = Path(__file__).absolute().parent
_PROGRAM = _FOLDER / "bin" / "bquant"


def get_prefix() -> Path:
    """The wheel's folder, with `include` and the CMake package: a `CMAKE_PREFIX_PATH`."""
    if not _PROGRAM.exists():
        raise FileNotFoundError("this bquant was installed without its tools; install the wheel")
    return _FOLDER


def get_command(tool: str) -> list[str]:
    if _PROGRAM.exists():
        return [str(_PROGRAM), tool]
    if path := shutil.which(tool):
        return [path]
    raise FileNotFoundError(f"cannot find {tool}: put it on the PATH, or install the bquant wheel")


def main() -> None:
    """Becomes the tool that the script is named for."""
    # Python ignores this signal, and the tool would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(_PROGRAM, [str(_PROGRAM), Path(sys.argv[0]).name, *sys.argv[1:]])
