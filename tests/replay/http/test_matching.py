"""What counts as the same request."""

import json

import httpx
import pytest

from agentroute import Agent
from tests.replay.http.clients import TLS


@pytest.mark.parametrize(
    ("recorded", "live"),
    [({"qty": True}, {"qty": 1}), ({"qty": 0}, {"qty": False}), ([{"on": [1.0]}], [{"on": [True]}])],
)
def test_a_number_is_not_a_truth_value(site, record, replay, miss, recorded, live):
    def post(body):
        return httpx.post("http://api.example/", json=body, proxy=site.root, verify=TLS).status_code

    def run(body):
        return Agent("a", model="m", settings={"extra_body": {"order": body}}).run("go").output

    for send in (post, run):
        result = record(lambda send=send: send(recorded), record="all")

        assert replay(lambda send=send: send(json.loads(json.dumps(recorded)))) == result
        assert "changed" in miss(lambda send=send: send(live))
