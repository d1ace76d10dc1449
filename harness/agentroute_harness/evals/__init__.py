"""Eval suites: cases, checks, the runner, statistics and the baseline gate."""
