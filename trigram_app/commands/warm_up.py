"""The command that compiles every kernel into the package. Building a wheel runs it too."""

import tempfile
from pathlib import Path

import click


@click.command("warm-up")
def warm_up() -> None:
    """Compile for this machine now, so that no later run has to.

    The code is saved inside the installed package, where every user can read it. Installing from
    source has done this already, and then it only checks.
    """
    from trigram_app import exercises
    from trigram_index.jit import precompiled

    precompiled.record()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        exercises.run_all(Path(folder))


if __name__ == "__main__":
    warm_up()
