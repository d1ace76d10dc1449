"""What `--scheduler` needs beyond `--workers`, since a Dask cluster shares no disk with the command.

`connection` reaches a worker process through Dask, and `hosting` is the other end. `project` chooses the
files that may go to it, and `project_copy` is where it runs. `lending` sends it cassettes, and brings back
what it records.
"""
