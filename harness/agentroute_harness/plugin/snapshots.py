"""Keeping secrets out of syrupy's snapshots, whichever extension writes them."""

from __future__ import annotations

import re
import sys
from typing import Any

import pytest

from ..calls import current
from .met_secrets import MetSecrets, may_have_used_a_key


def scrub_snapshots(config: pytest.Config, secrets: MetSecrets) -> None:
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

        return _without_secrets(serialized, secrets)

    patch = pytest.MonkeyPatch()
    patch.setattr(assertion, "_serialize", serialize_scrubbed)
    config.add_cleanup(patch.undo)


def _without_secrets(snapshot: str, secrets: MetSecrets) -> str:
    from ..cassettes.cassette import Cassette
    from ..secrets import PLACEHOLDER
    from ..secrets.jwts import STAND_IN

    snapshot = secrets.for_snapshot()(snapshot)
    # It may be a block that another test's fixture holds open.
    if isinstance(cassette := current.cassette(may_open=False), Cassette):
        snapshot = cassette.scrubber.without_known(snapshot)
    # With no label, it reads the same where the recording had the secret and a replay has a stand-in.
    return re.sub(f"{PLACEHOLDER.pattern}|{STAND_IN}", "<redacted>", snapshot)
