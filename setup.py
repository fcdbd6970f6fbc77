"""Builds the compiled operators, `bcsr._C`, if the build can see torch.

pip's isolated build cannot, so a plain install is pure Python and needs no compiler. The package's
metadata is in pyproject.toml.
"""

import sys
from importlib.util import find_spec
from pathlib import Path

from setuptools import Extension, setup


def sources(pattern: str) -> list[str]:
    return sorted(path.as_posix() for path in Path("csrc").glob(pattern))


def extension() -> Extension:
    import torch
    from torch.utils.cpp_extension import CUDA_HOME, CppExtension, CUDAExtension

    # GCC's vectoriser gives up on loops that compare floats unless maths cannot trap, and on int
    # indices under the wrapping overflow that Python's own flags ask for.
    compile_args = ["-O3", "-g0", "-fno-trapping-math", "-fstrict-overflow", "-fno-wrapv"]
    link_args = []
    # Without OpenMP, at::parallel_for silently uses one thread.
    if sys.platform == "win32":
        compile_args = ["/O2", "/openmp:experimental", "/Zc:preprocessor"]
    elif sys.platform != "darwin":  # Apple's compiler has no OpenMP.
        compile_args.append("-fopenmp")
        link_args.append("-fopenmp")

    with_cuda = torch.version.cuda is not None and CUDA_HOME is not None
    if torch.version.cuda is not None and not with_cuda:
        print("bcsr: no CUDA toolkit found; set CUDA_HOME to build the GPU kernel", file=sys.stderr)
    return (CUDAExtension if with_cuda else CppExtension)(
        "bcsr._C",
        sources("*.cpp") + (sources("*.cu") if with_cuda else []),
        depends=sources("*.h"),
        define_macros=[("BCSR_WITH_CUDA", None)] if with_cuda else [],
        extra_compile_args={"cxx": compile_args, "nvcc": ["-O3"]},
        extra_link_args=link_args,
        py_limited_api=True,
    )


if find_spec("torch"):
    from torch.utils.cpp_extension import BuildExtension

    setup(ext_modules=[extension()], cmdclass={"build_ext": BuildExtension})
else:
    setup()
