"""Runs first in the project's own Python, in a checkout: no import may fall through to the project's folder.

An editable install puts that folder on `sys.path`, or names its packages in a finder. This must run on any Python 3.
"""

import json
import os
import sys

copies = json.loads(os.environ.get("ARSTATE_REDIRECT", "{}"))
here = os.path.dirname(os.path.abspath(__file__))
sys.path[:] = [copies.get(entry, entry) for entry in sys.path if entry != here]
for name, finder in list(sys.modules.items()):
    if name.startswith("__editable__"):
        mapping = getattr(finder, "MAPPING", {})
        mapping.update({package: copies.get(place, place) for package, place in mapping.items()})
        for places in getattr(finder, "NAMESPACES", {}).values():
            places[:] = [copies.get(place, place) for place in places]

this = sys.modules.pop(__name__)
try:
    __import__(__name__)  # the one that this hides
except ImportError:
    sys.modules[__name__] = this
