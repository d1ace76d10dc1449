"""Damaged traces and chat logs, through `agentroute case add`."""

import json
import os
from pathlib import Path

from tests.fuzz.mutations import as_json, mutated, torn
from tests.incidents.logs import CHAT, LOGS, OSLO

LANGFUSE = {
    "trace": {"id": "t", "timestamp": "2026-01-01", "input": "Weather in Oslo?", "output": "Sunny."},
    "observations": [
        {"id": "1", "type": "GENERATION", "startTime": "1", "input": CHAT[:-1], "output": CHAT[-1]},
        {
            "id": "2",
            "type": "TOOL",
            "name": "weather",
            "input": OSLO,
            "output": "hail",
            "parentObservationId": "1",
        },
    ],
}
PICTURE = {"type": "image", "source": {"media_type": "image/png", "data": "AAAA"}}
WITH_PICTURES = [
    {"role": "user", "content": [PICTURE, {"type": "image_url", "image_url": {"url": "a"}}, "Hi"]}
]
CONSOLE_SPAN = {
    "context": {"trace_id": "t", "span_id": "1"},
    "attributes": {"events": json.dumps([{"event.name": "gen_ai.choice", "message": CHAT[-1]}])},
    "events": [{"name": "gen_ai.user.message", "attributes": {"content": "Hi"}}],
}


def real_exports():
    folder = os.environ.get("AGENTROUTE_TEST_DATA") and os.environ.get("AGENTROUTE_TEST_FUZZ_SECONDS")
    files = sorted(Path(os.environ["AGENTROUTE_TEST_DATA"]).glob("traces/*.json")) if folder else []
    return [json.loads(file.read_bytes()) for file in files]


def test_traces(fuzz, project):
    samples = [log for log in LOGS.values() if not isinstance(log, str)]
    samples += [LANGFUSE, WITH_PICTURES, CONSOLE_SPAN, *real_exports()]

    def one_round(chance):
        log = as_json(mutated(chance.choice(samples), chance))
        (project.root / "log.json").write_bytes(torn(log.encode(), chance))
        dataset = project.root / f"cases.{chance.choice(['jsonl', 'json', 'yaml', 'csv'])}"
        dataset.unlink(missing_ok=True)
        finished = project.command("case", "add", "log.json", "--to", dataset.name)
        assert finished.code == (0 if dataset.exists() else 2), finished.text
        if dataset.exists():
            assert "Added 0 cases" in project.command("case", "add", "log.json", "--to", dataset.name).text

    fuzz(one_round, rounds=40)
