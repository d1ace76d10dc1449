"""What a bad suite raises."""


class ErrorSuite(ValueError):
    """A suite, dataset, baseline or selection cannot be used. The command exits with 2."""
