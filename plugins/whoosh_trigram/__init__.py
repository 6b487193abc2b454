"""A Whoosh index that tags each document, and searches it in its own language.

The public names are listed in ``__init__.pyi``. Each loads on first use.
"""

from importlib import import_module

import lazy_loader

from whoosh_trigram.compatibility import check_whoosh

check_whoosh()

# Importing a package names it here, once. That is done now, so that `find` can be the function.
import_module(".find", __name__)
del globals()["find"]

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
