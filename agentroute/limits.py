"""The error that readers and parsers share for input that is too large."""


class PastLimit(ValueError):
    """Input is past a stated limit, as on its size or its depth."""
