"""Install the project as a user would, and run the README's commands and programs.

Fails if any of them warns or compiles, or if the install changes a Whoosh that was there before.
Prints the processor time of the first run and of the second.
"""

import argparse
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def readme_commands(programs):
    readme = (ROOT / "README.md").read_text("utf-8")
    commands = []
    for kind, code in re.findall("```(sh|python)\n(.*?)```", readme, re.DOTALL):
        lines = (shlex.split(line, comments=True) for line in code.splitlines())
        commands += [["python", "-c", code]] if kind == "python" else lines
    return [[programs / one[0], *one[1:]] for one in commands if one[1] not in ("install", "serve")]


def timed_run(commands, folder):
    shutil.copytree(ROOT / "samples", folder / "samples")
    cache = folder / "numba"
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(cache), "PYTHONWARNINGS": "default"}
    start = os.times()
    for command in commands:
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        if done.returncode or "Warning" in done.stderr:
            sys.exit(f"{command[1]}: {done.stderr}")
    if compiled := sorted(path.stem for path in cache.rglob("*.nbi")):
        sys.exit(f"trigram_app/exercises.py lacks these calls' argument types: {compiled}")
    end = os.times()
    return end.children_user + end.children_system - start.children_user - start.children_system


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", nargs="?", default=str(ROOT), help="a folder, wheel or URL")
    parser.add_argument("--beside", metavar="FORK", help="install this Whoosh first")
    parser.add_argument("--uv", action="store_true", help="install with uv, in place of pip")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
        programs = folder / "venv" / "bin"
        install = [programs / "python", "-m", "pip", "install", "--quiet"]
        if options.uv:  # It leaves modules uncompiled, so their warnings come at the first run.
            subprocess.run([*install, "uv"], check=True)
            install = [
                programs / "uv",
                "pip",
                "install",
                "--quiet",
                "--python",
                programs / "python",
            ]
        if options.beside:
            subprocess.run([*install, options.beside], check=True)
        fork = {path: path.read_bytes() for path in folder.glob("**/site-packages/whoosh/*.py")}
        subprocess.run([*install, options.source], check=True)
        if any(path.read_bytes() != content for path, content in fork.items()):
            sys.exit(f"The install changed {options.beside}")
        subprocess.run([programs / "python", "-c", "import whoosh; print(whoosh)"], check=True)
        for name in ("first", "second"):
            print(f"{name} run: {timed_run(readme_commands(programs), folder / name):.2f} s")


if __name__ == "__main__":
    main()
