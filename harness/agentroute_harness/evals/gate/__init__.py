"""Deciding whether a run is worse than its baseline. `decision.decide` is the way in."""
