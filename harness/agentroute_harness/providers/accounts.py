"""The ids of accounts that providers put in their errors, which have no place in a cassette."""

from __future__ import annotations

import re

from agentroute.models.error_bodies import as_dict

from ..secrets import Scrubber
from ..secrets.finding.shapes import ACCOUNT_ID
from .framing import parse_event


def learn_account_ids(error: str, scrubber: Scrubber, asked: str = "") -> None:
    """Tell `scrubber` of the account ids in an error's body. One that the request `asked` for is data."""
    user = as_dict(parse_event(error)).get("user_id")
    if isinstance(user, str) and user not in asked:
        scrubber.learn(user, "user_id")
    learn_quoted_accounts(error, scrubber, asked)


def learn_quoted_accounts(said: str, scrubber: Scrubber, asked: str = "") -> None:
    """Tell `scrubber` of the account ids in what a provider `said`. One that it was `asked` about is data."""
    for account in re.findall(ACCOUNT_ID, said):
        if account not in asked:
            scrubber.learn(account, "account")
