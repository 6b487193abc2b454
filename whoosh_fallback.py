"""Makes ``import whoosh`` find the copy in this folder, if there is no other.

The wheel has this file as ``whoosh_trigram_fallback/__init__.py``, and a .pth file imports it when
Python starts. A place on `sys.path` would not do: it would hide every folder that is added later.
"""

import os
import sys


class WhooshFinder:
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        if name != "whoosh":
            return None
        for finder in sys.meta_path:
            if finder is not cls and hasattr(finder, "find_spec"):
                spec = finder.find_spec(name, path, target)
                # Any folder named "whoosh", such as an index, is found too, but with no origin.
                if spec is not None and spec.origin is not None:
                    return spec
        from importlib.machinery import PathFinder

        return PathFinder.find_spec(name, [os.path.dirname(__file__)])


sys.meta_path.insert(0, WhooshFinder)
