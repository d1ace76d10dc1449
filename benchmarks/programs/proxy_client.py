"""A program that knows nothing of the harness, and asks a model as often as its argument says."""

import json
import os
import sys
from http.client import HTTPConnection
from urllib.parse import urlsplit

import texts

address = urlsplit(os.environ["AGENTROUTE_BASE_URL"])
connection = HTTPConnection(address.netloc)
for order in range(int(sys.argv[1])):
    messages = [
        {"role": "system", "content": texts.instructions(1024)},
        {"role": "user", "content": f"Order {order} takes 1 turns."},
    ]
    body = json.dumps({"model": "gpt-4o", "messages": messages})
    connection.request("POST", f"{address.path}/chat/completions", body, {"Content-Type": "application/json"})
    reply = json.load(connection.getresponse())
    assert reply["choices"][0]["message"]["content"] == f"Order {order} is done."
