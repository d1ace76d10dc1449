"""What agents did: the one record that checks, snapshots and reports read."""
