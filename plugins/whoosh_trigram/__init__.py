"""A Whoosh index that tags each document, and searches it in its own language.

The public names are listed in ``__init__.pyi``. Each loads on first use.
"""

import lazy_loader

from whoosh_trigram.compatibility import check_whoosh

check_whoosh()

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
