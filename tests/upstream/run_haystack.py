"""Run Haystack's own Whoosh tests on our engine, and compare the failures with the expected ones.

The tests are downloaded into build/. They know their engine by its path, so ours is put there.
"""

import argparse
import os
import sys
import tempfile
import unittest
from importlib import import_module
from pathlib import Path

from run import HERE, download

RELEASE, PACKAGE = "django-haystack==3.4.0", "test_haystack"


def run_tests(stock):
    import django
    from django.conf import settings
    from django.test.runner import DiscoverRunner

    os.environ["DJANGO_SETTINGS_MODULE"] = f"{PACKAGE}.settings"
    for server in ("solr", "elasticsearch"):
        settings.HAYSTACK_CONNECTIONS.pop(server, None)
    settings.INSTALLED_APPS.remove(f"{PACKAGE}.spatial")  # It needs GDAL.
    django.setup()
    if not stock:
        from haystack_trigram import TrigramEngine

        import_module("haystack.backends.whoosh_backend").WhooshEngine = TrigramEngine

    class Runner(DiscoverRunner):
        def suite_result(self, suite, result, **options):
            return result

    return Runner(verbosity=0).run_tests([f"{PACKAGE}.whoosh_tests"])


def name_of(test: unittest.TestCase):
    return ".".join(test.id().split(".")[-2:])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stock", action="store_true", help="test Haystack's own Whoosh engine")
    stock = parser.parse_args().stock
    lines = [] if stock else (HERE / "expected_haystack.txt").read_text("utf-8").splitlines()
    expected = {line.split()[0] for line in lines if line and not line.startswith("#")}
    tests = download(RELEASE, PACKAGE)
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, PACKAGE).symlink_to(tests)
        sys.path.insert(0, scratch)
        tempfile.tempdir = scratch
        result = run_tests(stock)
    failed = {name_of(test) for test, _ in result.failures + result.errors}
    for name in sorted(expected - failed):
        print(f"Now passes, so take it off the list: {name}")
    for name in sorted(failed - expected):
        print(f"FAILED {name}")
    aside = len(result.skipped) + len(result.expectedFailures)
    print(
        f"{result.testsRun - len(failed) - aside} of {result.testsRun} pass; "
        f"{aside} that Haystack skips or expects to fail; "
        f"{len(failed & expected)} expected failures, {len(failed - expected)} unexpected"
    )
    return bool(failed - expected)


if __name__ == "__main__":
    sys.exit(main())
