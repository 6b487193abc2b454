from .backend import TrigramEngine as TrigramEngine
from .backend import TrigramSearchBackend as TrigramSearchBackend
from .backend import TrigramSearchQuery as TrigramSearchQuery
