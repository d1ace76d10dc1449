"""The errors that stop a model call before it is paid for."""

from agentroute.intercept import Halt

FORKED = (
    "This is a forked process, and its calls would never reach its parent's cassette. "
    "Use threads, or open a `use_cassette` block in the child."
)


class ErrorCassette(Halt):
    """A call cannot be replayed or recorded. It fails its test even if the application catches it.

    Example:
        try:
            with use_cassette("cassettes/hello.yaml"):
                agent.run("Hello")
        except ErrorCassette as error:
            print(error)  # A miss, the spend cap, or a file that cannot be read.
    """

    is_recordable = True
    """False where recording would not help, as for a file that is a Git LFS pointer."""


class ErrorSpendCap(ErrorCassette):
    """Recording has reached its spend cap. What was paid for is kept, and the same command carries on.

    Example:
        try:
            agent.run("Plan my trip.")  # Under `pytest --record --max-spend 1`.
        except ErrorSpendCap as error:
            print(error)  # The test fails all the same.
    """


class ErrorCassetteWrite(ErrorCassette):
    """A recording cannot be written, as on a full disk. Further replies would be lost, so stop paying."""

    def __init__(self, message: str, has_lost_reply: bool = False) -> None:
        super().__init__(message)
        self.has_lost_reply = has_lost_reply
        """Whether a reply that was paid for could be kept nowhere."""


class ErrorBodyLimit(ErrorCassette):
    """An HTTP body is too large to be recorded, or cannot be unpacked. Trying again will not help."""


class ErrorScript(Halt):
    """A script has a step missing or left over, or a tool has no stand-in.

    Example:
        with pytest.raises(ErrorScript):
            with Script("Hello.", "This step is left over."):
                agent.run("Hello")
    """
