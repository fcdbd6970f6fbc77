"""Compile the CUDA kernels without running them. Needs nvcc, but no GPU or CUDA build of torch."""

import argparse
import itertools
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import torch
from torch.utils.cpp_extension import COMMON_NVCC_FLAGS, include_paths

CSRC = Path(__file__).resolve().parents[1] / "csrc"


def find_nvcc() -> str:
    home = os.environ.get("CUDA_HOME")
    nvcc = (home and shutil.which("nvcc", path=Path(home, "bin"))) or shutil.which("nvcc")
    if not nvcc:
        raise SystemExit("nvcc was not found: put it on PATH or set CUDA_HOME")
    return nvcc


def torch_standard() -> str:
    """The C++ standard of the installed torch, such as "17". Its headers may need all of it."""
    (year,) = re.findall(r"C\+\+ Version: 20(\d\d)", torch.__config__.show())
    return str(year)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--arch",
        nargs="+",
        default=["sm_80", "sm_90"],  # Without vector atomics, and with them.
        help="GPU architectures, each compiled alone (default: %(default)s)",
    )
    parser.add_argument("--std", default=torch_standard(), help="default: torch's, C++%(default)s")
    args = parser.parse_args()

    command = [
        find_nvcc(),
        f"-std=c++{args.std}",
        "--Werror=cross-execution-space-call",
        # A CPU build of torch lacks the header that CMake generates for CUDA.
        "-DC10_CUDA_NO_CMAKE_CONFIGURE_FILE",
        *COMMON_NVCC_FLAGS,
        *(f"-isystem={path}" for path in include_paths()),
    ]
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "kernel.o")
        for source, arch in itertools.product(sorted(CSRC.glob("*.cu")), args.arch):
            if subprocess.call([*command, f"-arch={arch}", "-c", source, "-o", output]) != 0:
                print(f"{source.name} does not compile for {arch}", file=sys.stderr)
                return 1
            print(f"{source.name} compiles for {arch} as C++{args.std}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
