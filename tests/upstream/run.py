"""Run Whoosh's own tests on our index, and compare the failures with the expected ones.

The tests are downloaded into build/. They run on whichever Whoosh this Python has installed, so
to try a fork, use that environment's Python and give the fork's own list with --expected.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

HERE = Path(__file__).resolve().parent
BUILD = HERE.parents[1] / "build" / "upstream"
TOPICS = (
    "searching", "results", "sorting", "collector", "queries", "spans", "nested", "highlighting",
    "spelling", "writing", "indexing", "reading", "vectors", "classify", "parsing", "dateparse",
)  # fmt: skip


def download(requirement, tests_folder="tests"):
    """The folder of tests in a release's source distribution."""
    folder = BUILD / requirement.replace("==", "-")
    if not folder.exists():
        BUILD.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=BUILD) as scratch:
            pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps"]
            name = requirement.partition("==")[0]
            subprocess.run([*pip, "--no-binary", name, "--dest", scratch, requirement], check=True)
            [archive] = Path(scratch).iterdir()
            shutil.unpack_archive(archive, scratch)
            [tests] = Path(scratch).glob(f"*/{tests_folder}")
            tests.rename(folder)
    return folder


def run_tests(folder, stock, pytest_options):
    """Each test that ran, with its failure's message, or None if it passed."""
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch, "report.xml")
        paths = os.pathsep.join(filter(None, [str(HERE), os.environ.get("PYTHONPATH")]))
        command = [
            *(sys.executable, "-m", "pytest", "-q", "-n2", "--tb=short", "--disable-warnings"),
            *("-c", os.devnull, "--rootdir=.", "-pno:cacheprovider", f"--junitxml={report}"),
            # Whoosh's indexes in memory share one temporary folder, so they need one process.
            *(("-n0",) if stock else ("-p", "swap_in")),
            *(f"test_{topic}.py" for topic in TOPICS),
            *pytest_options,
        ]
        environment = {**os.environ, "PYTHONPATH": paths, "PYTHONHASHSEED": "0", "TMPDIR": scratch}
        log = BUILD / ("stock.log" if stock else "pytest.log")
        with log.open("w") as output:
            status = subprocess.call(
                command, cwd=folder, env=environment, stdout=output, stderr=output
            )
        print(f"Tracebacks are in {log}")
        if status not in (0, 1) or not report.exists():  # 1 means that some tests failed.
            sys.exit(f"pytest stopped with status {status}")
        outcomes = {}
        for case in ElementTree.parse(report).iter("testcase"):
            faults = [one for one in case if one.tag in ("failure", "error", "skipped")]
            name = f"{case.get('classname')}.py::{case.get('name')}"
            outcomes[name] = faults[0].get("message", "").partition("\n")[0] if faults else None
        return outcomes


def main():
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to pytest.")
    parser.add_argument("--tests-from", default="Whoosh==2.7.4", metavar="NAME==VERSION")
    parser.add_argument("--expected", type=Path, default=HERE / "expected_failures.txt")
    parser.add_argument(
        "--stock", action="store_true", help="swap nothing in, and expect no failure"
    )
    options, pytest_options = parser.parse_known_args()
    lines = options.expected.read_text(encoding="utf-8").splitlines()
    lines = [] if options.stock else lines
    expected = {line.split()[0] for line in lines if line and not line.startswith("#")}

    outcomes = run_tests(download(options.tests_from), options.stock, pytest_options)
    failed = {name for name, message in outcomes.items() if message is not None}
    for name in sorted(expected & outcomes.keys() - failed):
        print(f"Now passes, so take it off the list: {name}")
    for name in sorted(failed - expected):
        print(f"FAILED {name}  {outcomes[name][:160]}")
    print(
        f"{len(outcomes) - len(failed)} of {len(outcomes)} pass; "
        f"{len(failed & expected)} expected failures, {len(failed - expected)} unexpected"
    )
    return bool(failed - expected)


if __name__ == "__main__":
    sys.exit(main())
