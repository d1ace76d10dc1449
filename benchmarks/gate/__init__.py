"""A seeded simulation of the gate, which drives the code that ships. `make bench-gate` runs it."""
