"""What the processor that numba compiles for can do."""

from numba import config
from numba.core import codegen

# What each level of the x86-64 psABI adds to the one before, in LLVM's names.
LEVELS = {
    "x86-64-v2": {"cx16", "popcnt", "sahf", "sse3", "sse4.1", "sse4.2", "ssse3"},
    "x86-64-v3": {"avx", "avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe", "xsave"},
    "x86-64-v4": {"avx512bw", "avx512cd", "avx512dq", "avx512f", "avx512vl"},
}


def _features() -> set[str]:
    listed = config.CPU_FEATURES
    if listed is None:
        listed = codegen.get_host_cpu_features()
    features = {name.removeprefix("+") for name in listed.split(",")}
    if config.CPU_NAME in LEVELS:
        for level, added in LEVELS.items():
            features |= added
            if level == config.CPU_NAME:
                break
    return features


def _highest_level(features: set[str]) -> str | None:
    highest = None
    for level, added in LEVELS.items():
        if not added <= features:
            break
        highest = level
    return highest


FEATURES = _features()
LEVEL = _highest_level(FEATURES)  # None on any other architecture
