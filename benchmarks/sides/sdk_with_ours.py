from contextlib import nullcontext

import pytest
from sdk_loop import run

__all__ = ["cassette_for_test", "marks", "run"]

cassette_for_test = nullcontext  # The plugin gives each marked test its cassette.
marks = [pytest.mark.cassette]
