"""What each part of an analyzer does, which decides how much of it can run on whole arrays."""

from enum import Enum, auto

from whoosh import analysis


class Role(Enum):
    SCAN = auto()
    TAG = auto()
    STOP = auto()
    STEM = auto()
    OTHER = auto()  # Whoosh's parts and the user's, which only work token by token.


def role_of(part: analysis.Composable) -> Role:
    """A subclass of one of the plugin's parts may do anything, so it doesn't inherit the role."""
    role = vars(type(part)).get("role")
    return role if isinstance(role, Role) else Role.OTHER


def shapes_forms(part: analysis.Composable) -> bool:
    """Whether it is a stop or stem filter, of the plugin's or of Whoosh's."""
    stops = isinstance(part, analysis.StopFilter) or getattr(part, "role", None) is Role.STOP
    return stops or bool(part.is_morph)
