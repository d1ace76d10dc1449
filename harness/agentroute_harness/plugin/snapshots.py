"""Keeping API keys out of syrupy's snapshots, whichever extension writes them."""

from __future__ import annotations

import sys
from typing import Any

import pytest

from .transcripts import may_have_used_a_key


def scrub_snapshots(config: pytest.Config) -> None:
    """Have each snapshot scrubbed before it is compared or written, for as long as this pytest run lasts."""
    # syrupy has no hook for this. If it renames the method, snapshots are written as they are.
    assertion = getattr(sys.modules.get("syrupy.assertion"), "SnapshotAssertion", None)
    serialize = getattr(assertion, "_serialize", None)
    if serialize is None:
        return

    def serialize_scrubbed(*arguments: Any, **options: Any) -> Any:
        serialized = serialize(*arguments, **options)
        if not isinstance(serialized, str) or not may_have_used_a_key():
            return serialized

        from ..secrets import PLACEHOLDER, without_credentials

        # With no label, it reads the same where the recording had the key and a replay has a placeholder.
        return PLACEHOLDER.sub("<redacted>", without_credentials(serialized))

    patch = pytest.MonkeyPatch()
    patch.setattr(assertion, "_serialize", serialize_scrubbed)
    config.add_cleanup(patch.undo)
