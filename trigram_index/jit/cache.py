"""Where a kernel's machine code is looked for and kept, so that Numba compiles it only once.

Numba has no public interface for this, so any release may change the names used here and in
`precompiled`. A cache that fails, for whatever reason, only costs the time to compile afresh.
"""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, cached_property

from numba.core import caching

from trigram_index.jit import precompiled

_log = logging.getLogger(__name__)


@contextmanager
def _optional() -> Iterator[None]:
    """Besides a changed Numba, this meets full disks, read-only folders and damaged files."""
    try:
        yield
    except Exception:
        _log.debug("A cache of compiled kernels can't be used", exc_info=True)


@cache
def _announce_compiling() -> None:
    if sys.stderr is not None and sys.stderr.isatty():
        print("trigram-index: compiling for this machine; later runs reuse it", file=sys.stderr)


class _DiskCache(caching.FunctionCache):
    """Numba's cache watches only a kernel's file, and would keep old callees and constants."""

    def __init__(self, function: object, key: Callable[[object], str]) -> None:
        super().__init__(function)
        self._key = key

    def _index_key(self, signature: object, codegen: object) -> object:
        return super()._index_key(signature, codegen), self._key(signature)

    def load_overload(self, signature: object, context: object) -> object:
        # The base class first loads Numba's whole compiler, which finished kernels don't need.
        return self._load_overload(signature, context)


class KernelCache(caching.NullCache):
    """Finds a kernel's code in the package or in Numba's cache, before Numba compiles it."""

    def __init__(self, function: object, fingerprint: Callable[[], str]) -> None:
        self._py_func = function
        self._fingerprint = cache(fingerprint)

    def _key(self, signature: object) -> str:
        return f"{self._fingerprint()} {signature}"

    @cached_property
    def _disk(self) -> caching.NullCache | _DiskCache:
        # Unless Numba calls our `_index_key`, its cache would give stale code.
        if precompiled.is_recording() or not hasattr(caching.FunctionCache, "_index_key"):
            return caching.NullCache()
        return _DiskCache(self._py_func, self._key)

    def load_overload(self, signature: object, context: object) -> object:
        sources: tuple[Callable[[], object], ...] = (
            lambda: precompiled.load(self._key(signature), context, exact=True),
            lambda: self._disk.load_overload(signature, context),
            lambda: precompiled.load(self._key(signature), context, exact=False),
        )
        for load in sources:
            with _optional():
                if compiled := load():
                    return compiled
        _announce_compiling()
        return None

    def save_overload(self, signature: object, compiled: object) -> None:
        if precompiled.is_recording():  # Saving is all that the warm-up is for, so it may fail.
            precompiled.save(self._key(signature), compiled)
        with _optional():
            self._disk.save_overload(signature, compiled)
