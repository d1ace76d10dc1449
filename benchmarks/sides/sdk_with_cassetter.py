from peer import recorder
from sdk_loop import run

__all__ = ["cassette_for_test", "run"]

cassette_for_test = recorder("httpx2")
