#!/usr/bin/env python3
"""Times whole models in llama-bench, without the plugin and with it."""

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from stand_ins import STAND_INS, write_stand_in
from time_ggml import find_library

TESTS = ["--n-prompt", "8,64,512", "--n-gen", "128", "--repetitions", "10"]


def time_model(build: Path, model: Path, plugin: Path | None) -> dict[str, float]:
    """Tokens a second, by llama-bench's names for its tests."""
    environment = {name: it for name, it in os.environ.items() if name != "GGML_BACKEND_PATH"}
    if plugin:
        environment["GGML_BACKEND_PATH"] = str(plugin)
    command = [str(build / "bin" / "llama-bench"), "-m", str(model), *TESTS, "-o", "json"]
    rates = {}
    for test in json.loads(subprocess.check_output(command, env=environment)):
        name = f"pp{test['n_prompt']}" if test["n_prompt"] else f"tg{test['n_gen']}"
        rates[name] = test["avg_ts"]
    return rates


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="of llama.cpp, after scripts/build-llama")
    parser.add_argument(
        "models",
        nargs="*",
        default=[*STAND_INS],
        help=f"GGUF files, or some of {', '.join(STAND_INS)} (the default is all of those)",
    )
    flags = parser.parse_args()
    plugin = flags.build.resolve() / "bquant" / "libggml-bquant.so"
    for path in [plugin, *(Path(model) for model in flags.models if model not in STAND_INS)]:
        if not path.is_file():
            parser.error(f"there is no file '{path}'")

    table = csv.writer(sys.stdout, lineterminator="\n")
    table.writerow(["model", "test", "llama.cpp", "bquant", "ratio"])
    for model in flags.models:
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(model)
            if model in STAND_INS:
                path = Path(scratch, "model.gguf")
                write_stand_in(STAND_INS[model], find_library(flags.build), path)
            plain, ours = (time_model(flags.build, path, it) for it in (None, plugin))
        for test, rate in plain.items():
            ratio = ours[test] / rate
            table.writerow([model, test, f"{rate:.0f}", f"{ours[test]:.0f}", f"{ratio:.2f}"])
        sys.stdout.flush()


if __name__ == "__main__":
    try:
        main()
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"bench/tokens.py: error: {error}")
