"""Importing this module keeps pytest from rewriting the asserts of our own two packages.

pytest does that to every module of a distribution that holds a plugin. It then ignores the bytecode that
pip compiled, which costs each run up to 0.2 s where it cannot cache its own, as in most containers.
"""

import sys

_OURS = {"agentroute", "agentroute_harness"}

for _finder in sys.meta_path:
    # pytest has no public way to take a mark back. If these names change, only the speed is lost.
    if isinstance(_marked := getattr(_finder, "_must_rewrite", None), set):
        _marked -= {name for name in _marked if name.partition(".")[0] in _OURS}
        getattr(_finder, "_marked_for_rewrite_cache", {}).clear()
