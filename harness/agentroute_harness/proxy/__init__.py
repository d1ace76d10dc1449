"""The proxy, through which the model calls of subprocesses reach the same chain as this process's own.

`children.py` and `pools.py` see a subprocess start, `admission.py` gives it the variables of `variables.py`
and `keys.py`, `server.py` takes its requests, and `forwarding.py` answers each from the cassette or from the
server that it was meant for.
"""
