"""A django-haystack engine. Set a connection's ENGINE to ``haystack_trigram.TrigramEngine``.

The public names are listed in ``__init__.pyi``. Each loads on first use, since Haystack can't be
imported before Django has its settings.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
