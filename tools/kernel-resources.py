#!/usr/bin/env python3
"""Prints each kernel's registers, spills and static shared memory on each architecture.

The figures are ptxas's, so no GPU is needed. Dynamic shared memory is chosen at the launch, and
is not among them.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

SOURCES = Path(__file__).resolve().parent.parent / "cuda"
# Those of cuda/toolkit/meson.build that bear on device code.
FLAGS = ["-std=c++20", "-O3", "--ftz=true", "--expt-relaxed-constexpr", "-DCUDAFX_HAVE_CUDA"]
ARCHITECTURES = (75, 80, 86, 89, 90, 100, 120)


class Usage(NamedTuple):
    kernel: str
    architecture: int
    registers: int
    spill_stores: int
    spill_loads: int
    stack: int
    shared: int


def output_of(*command: str) -> str:
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if result.returncode != 0:
        sys.exit(f"{' '.join(command)} failed:\n{result.stdout}")
    return result.stdout


def short_name(mangled: str) -> str:
    """With the template's arguments, but not the function's."""
    name = output_of("c++filt", "--no-params", mangled).strip()
    return re.sub(r"\(anonymous namespace\)::|cudafx::(detail::)?", "", name)


def usages(nvcc: str, source: Path, architecture: int) -> list[Usage]:
    target = ["-cubin", f"-arch=sm_{architecture}", "--resource-usage", "-o", os.devnull]
    report = output_of(nvcc, *FLAGS, f"-I{SOURCES}", *target, str(source))
    found = []
    for entry in report.split("Compiling entry function '")[1:]:
        figures = (
            re.search(rf"(\d+) {unit}", entry)
            for unit in (
                "registers",
                "bytes spill stores",
                "bytes spill loads",
                "bytes stack frame",
                "bytes smem",
            )
        )
        numbers = (int(match[1]) if match else 0 for match in figures)
        found.append(Usage(short_name(entry.split("'")[0]), architecture, *numbers))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="*", type=Path, help="by default, every .cu in cuda/")
    parser.add_argument("--arch", type=int, action="append", help="such as 86; may be repeated")
    parser.add_argument("--spills", action="store_true", help="list only the kernels that spill")
    options = parser.parse_args()
    nvcc = shutil.which("nvcc") or shutil.which("/usr/local/cuda/bin/nvcc")
    if nvcc is None:
        sys.exit("kernel-resources.py: nvcc was not found")
    known = output_of(nvcc, "--list-gpu-code").split()
    architectures = options.arch or [arch for arch in ARCHITECTURES if f"sm_{arch}" in known]

    print("  sm  registers  spill stores  spill loads  stack  shared  kernel (sizes in bytes)")
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for source in options.sources or sorted(SOURCES.rglob("*.cu")):
            jobs = [pool.submit(usages, nvcc, source, arch) for arch in architectures]
            found = sorted(usage for job in jobs for usage in job.result())
            shown = [usage for usage in found if usage.spill_stores or not options.spills]
            if shown:
                print(os.path.relpath(source))
            for kernel, *figures in shown:
                print("{:4} {:10} {:13} {:12} {:6} {:7} ".format(*figures), kernel, flush=True)


if __name__ == "__main__":
    main()
