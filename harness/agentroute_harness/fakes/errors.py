"""What fakes can raise. Each fails its test or `with` block even when the application catches it.

ErrorScript    a step is missing or left over, or a tool has no stand-in
ErrorFault     a fault never fired, or a hanging tool has no timeout
"""

from agentroute.intercept import Halt

from ..calls.errors import ErrorScript

__all__ = ["ErrorFault", "ErrorScript"]


class ErrorFault(Halt):
    """A fault never fired, so the test did not try what it meant to, or a hanging tool has no timeout.

    Example:
        with pytest.raises(ErrorFault):
            with Faults().rate_limit():
                pass  # No model is called.
    """
