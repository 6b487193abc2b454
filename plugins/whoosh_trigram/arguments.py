"""Arguments that keep the index's own value when they are left out."""

from enum import Enum
from typing import Any


class Keep(Enum):
    KEEP = "keep"

    def __repr__(self) -> str:
        return "KEEP"


KEEP = Keep.KEEP


def given(**arguments: object) -> dict[str, Any]:
    return {name: value for name, value in arguments.items() if value is not KEEP}
