"""A Dask cluster as a `concurrent.futures.Executor`."""

import warnings
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from typing import Any

from trigram_index.base.errors import TrigramError, missing_extra

_SECONDS_TO_CONNECT = 10


@contextmanager
def dask_executor(address: str) -> Iterator[Executor]:
    """Connect to the Dask scheduler at `address`, and yield an executor that runs on its
    cluster.

    The workers need this package installed. They are sent the documents, so need no shared disk.
    """
    with missing_extra("dask"):
        from distributed import Client

    try:
        client = Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise TrigramError(f"{address}: no Dask scheduler answers ({error})") from None
    with client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        try:
            client.wait_for_workers(1, _SECONDS_TO_CONNECT)
        except TimeoutError:
            raise TrigramError(f"{address}: the Dask cluster has no workers") from None
        executor = client.get_executor(pure=False)
        executor._max_workers = sum(client.nthreads().values())  # As the standard ones have.
        yield executor


def is_cluster(executor: Executor) -> bool:
    return hasattr(getattr(executor, "_client", None), "scatter")


def scattered(cluster: Any, data: bytes) -> object:
    """Send data to each worker once. They keep it while the handle that this returns lives."""
    return cluster._client.scatter([data], broadcast=True, hash=False)[0]
