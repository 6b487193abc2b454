"""A document's language and categories, from one scan of its text.

The public names are listed in ``__init__.pyi``. Each loads on first use, and Numba with it.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
