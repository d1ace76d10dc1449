"""Example agents and their suites. Their cases and expected values are model-labelled."""
