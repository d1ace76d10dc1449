"""Running a plan's jobs in other processes, on this machine or on a Dask cluster.

    coordinator ── local ──────────────────── process ── worker
                └─ cluster ── Dask ── relay ── process ── worker, in a mirror of the project

One coordinator hands out the jobs, and one kind of worker process runs them, whatever lies between.
"""
