"""Turning logged conversations into eval cases, for `agentroute case add`.

`reading` opens a file and gives its conversations: `otlp` and `langfuse` read a trace into `spans`, and
`messages` reads any framework's messages. `rows` makes a scrubbed case of each, and `appending` adds those
to a dataset.
"""
