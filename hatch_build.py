"""What a wheel holds besides the source: compiled kernels, and a Whoosh to fall back on."""

import io
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
import tokenize
from importlib import metadata
from itertools import accumulate
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# Whoosh and its forks all install as `whoosh`, and a requirement can't say "any of them". To
# require one would overwrite the others. So Whoosh goes into a folder of its own, where
# whoosh_fallback.py finds it only if no other is installed.
FALLBACK = "whoosh_trigram_fallback"
# An escape that Python knows, or else a lone backslash.
ESCAPE = re.compile(r"""(\\[\r\n\\'"abfnrtv0-7xNuU])|\\""")

# A wheel or an image may run on another processor than the one that built it. Nearly every
# x86-64 machine has these extensions, which are the x86-64-v3 level.
AVX2 = {
    "NUMBA_CPU_NAME": "x86-64-v3",
    "NUMBA_CPU_FEATURES": "+64bit,+avx,+avx2,+bmi,+bmi2,+cmov,+crc32,+cx16,+cx8,+f16c,+fma,+fxsr,"
    "+lzcnt,+mmx,+movbe,+popcnt,+sahf,+sse,+sse2,+sse3,+sse4.1,+sse4.2,+ssse3,+xsave",
}


class WheelHook(BuildHookInterface):
    def initialize(self, version, build_data):
        self.scratch = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        folder = Path(self.scratch.name)
        files = build_data["force_include"]
        whoosh = metadata.distribution("whoosh").locate_file("whoosh")
        files.update(fallback_whoosh(Path(self.root), whoosh, folder))
        if version != "editable" and os.environ.get("TRIGRAM_INDEX_PRECOMPILE") != "0":
            files.update(self.compile_kernels(folder))

    def finalize(self, version, build_data, artifact_path):
        self.scratch.cleanup()

    def compile_kernels(self, folder):
        """Run the warm-up on a copy of the source, for each kind of processor at once."""
        for package in self.build_config.packages:
            ignored = shutil.ignore_patterns("__pycache__", "compiled")
            shutil.copytree(Path(self.root, package), folder / Path(package).name, ignore=ignored)
        inherited = {name: value for name, value in os.environ.items() if name not in AVX2}
        # pip's isolated environment is on PYTHONPATH.
        paths = filter(None, [str(folder), os.environ.get("PYTHONPATH")])
        inherited["PYTHONPATH"] = os.pathsep.join(paths)
        command = [sys.executable, "-m", "trigram_app.commands.warm_up"]
        runs = [
            subprocess.Popen(command, cwd=folder, env=inherited | processor)
            for processor in ([{}, AVX2] if has_avx2() else [{}])
        ]
        if any([run.wait() for run in runs]):  # noqa: C419 (wait for all of them)
            raise RuntimeError(
                "Compiling failed. To leave it to the first run, set TRIGRAM_INDEX_PRECOMPILE=0"
            )
        return {str(folder / "trigram_index" / "compiled"): "trigram_index/compiled"}


def has_avx2():
    """The warm-up runs what it compiles, so this machine must have the extensions too."""
    if platform.machine().lower() not in ("x86_64", "amd64"):
        return False
    from llvmlite import binding

    present = binding.get_host_cpu_features().flatten().split(",")
    return set(AVX2["NUMBA_CPU_FEATURES"].split(",")) <= set(present)


def fallback_whoosh(root, whoosh, folder):
    """Write the copy of Whoosh and its .pth file, and say where each goes in the wheel."""
    package, path_file = folder / FALLBACK, folder / f"{FALLBACK}.pth"
    path_file.write_text(f"import {FALLBACK}\n")
    shutil.copytree(whoosh, package / "whoosh", ignore=shutil.ignore_patterns("__pycache__"))
    for file in package.rglob("*.py"):
        file.write_bytes(without_warnings(file.read_bytes()))
    shutil.copy(root / "whoosh_fallback.py", package / "__init__.py")
    shutil.copy(root / "LICENSE-WHOOSH.txt", package / "LICENSE.txt")
    return {str(path_file): path_file.name, str(package): FALLBACK}


def without_warnings(source):
    """Whoosh's source with the same meaning, but with no unknown escapes and no ``is 0``."""
    text = source.decode().replace("fixedsize is 0", "fixedsize == 0")
    lines = io.StringIO(text, newline="").readlines()
    line_starts = [0, *accumulate(map(len, lines))]
    for token in reversed(list(tokenize.generate_tokens(iter(lines).__next__))):
        if token.type == tokenize.STRING and not re.match("[bB]?[rR]", token.string):
            start = line_starts[token.start[0] - 1] + token.start[1]
            mended = ESCAPE.sub(lambda found: found[1] or r"\\", token.string)
            text = text[:start] + mended + text[start + len(token.string) :]
    return text.encode()
