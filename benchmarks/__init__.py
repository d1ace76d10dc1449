"""Timings, beside the peers (`make bench`) and at two sizes (`make bench-wide`).

programs/   what is timed. They are copied to a scratch project, and run in one side's environment.
sides/      the same agent in each library. One of them is copied there as side.py.
"""
