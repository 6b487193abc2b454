from .backend import TrigramSearchBackend as TrigramSearchBackend
from .engine import TrigramEngine as TrigramEngine
from .engine import TrigramSearchQuery as TrigramSearchQuery
