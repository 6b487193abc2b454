"""The chart of hits by date."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from trigram_app.web.names import MONTHS

# Past this many periods, empty ones are left out: one wrong year shouldn't draw a thousand.
_MOST_BARS = 62


class Bar(NamedTuple):
    period: str  # such as 2024, 2024-03 or 2024-03-05
    hits: int
    height: float  # as a percentage of the tallest
    label: str
    within: str  # its year or month, on the first bar that lies in it


def date_bars(counts: Mapping[str, int]) -> list[Bar]:
    """A bar for each period from the first to the last. All are years, months or days.

    >>> [(bar.label, bar.within, bar.hits) for bar in date_bars({"2023-12": 4, "2024-02": 1})]
    [('Dec', '2023', 4), ('Jan', '2024', 0), ('Feb', '', 1)]
    """
    periods = sorted(counts)
    every = np.arange(np.datetime64(periods[0]), np.datetime64(periods[-1]) + 1)
    if len(every) <= _MOST_BARS:
        periods = [str(period) for period in every]
    bars, previous, tallest = [], "", max(counts.values())
    for period in periods:
        label, within = _labels(period)
        hits = counts.get(period, 0)
        height = max(round(100 * hits / tallest, 1), 3) if hits else 0
        bars.append(Bar(period, hits, height, label, within if within != previous else ""))
        previous = within
    return bars


def _labels(period: str) -> tuple[str, str]:
    year, *rest = period.split("-")
    if not rest:
        return year, ""
    month = MONTHS[int(rest[0]) - 1]
    return (month, year) if len(rest) == 1 else (str(int(rest[1])), f"{month} {year}")
