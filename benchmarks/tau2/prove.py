"""Record the retail suite on two scripted models, check which tasks each passes, and time the replay.

`reference` performs each task's reference actions and says what it wants said, so it must pass them all.
`idle` only talks, so its database can be right only where those actions change nothing.
"""

from __future__ import annotations

import json
import os
import resource
import shutil
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from inspect_evals.tau2.common.scorer import get_expected_db

from . import retail

Json = dict[str, Any]
_TASKS = {task.id: task for task in retail.TASKS}


def next_message(request: Json) -> Json:
    """Every task is two turns: the user asks, the agent wants a yes, and after that it acts and answers."""
    system, *messages = request["messages"]
    replies = sum(message["role"] == "assistant" for message in messages)
    if request["model"] not in ("reference", "idle"):
        return {"content": _users_message(json.dumps(system["content"]), replies)}
    if replies == 0:
        return {"content": "Shall I go ahead?"}
    if request["model"] == "idle":
        return {"content": "I will leave things as they are."}
    criteria = _TASKS[messages[0]["content"].split()[-1]].evaluation_criteria
    if remaining := (criteria.actions or [])[replies - 1 :]:
        function = {"name": remaining[0].name, "arguments": json.dumps(remaining[0].arguments)}
        return {"tool_calls": [{"id": f"call_{replies}", "type": "function", "function": function}]}
    return {"content": " ".join(["That is done.", *(criteria.communicate_info or [])])}


def _users_message(instructions: str, replies: int) -> str:
    if replies:
        return "Yes, go ahead." if replies == 1 else "[DONE]"
    # One goal may be the start of another, so the longest that fits is the one.
    goals = {task.id: json.dumps(str(task.user_scenario))[1:-1] for task in retail.TASKS}
    fitting = [task_id for task_id, goal in goals.items() if goal in instructions]
    return f"I am calling about task {max(fitting, key=lambda task_id: len(goals[task_id]))}"


class ScriptedModels(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        choice = {"message": {"role": "assistant", **next_message(request)}, "finish_reason": "stop"}
        usage = {"prompt_tokens": 1, "completion_tokens": 1, "cost": 0}
        body = json.dumps({"model": request["model"], "choices": [choice], "usage": usage}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args: Any) -> None:
        pass


def evaluate(project: Path, url: str, *flags: str) -> tuple[Json, str]:
    """Run `agentroute eval`, and return its JSON report and the time that it took."""
    report = project / "run.json"
    report.unlink(missing_ok=True)
    command = [sys.executable, "-m", "agentroute_harness.cli", "eval", "--report", report.name, *flags]
    began, cpu = time.perf_counter(), _children_cpu()
    done = subprocess.run(
        command, cwd=project, env=os.environ | {"AGENTROUTE_BASE_URL": url}, capture_output=True, text=True
    )
    took = f"{time.perf_counter() - began:.1f} s, and {_children_cpu() - cpu:.1f} s of CPU"
    if done.returncode not in (0, 1):
        raise SystemExit(done.stdout + done.stderr)
    return json.loads(report.read_text()), took


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def unchanged_tasks() -> set[str]:
    """The tasks whose reference actions change nothing, by inspect-evals' own scorer and not by our check."""
    untouched, found = retail.fresh_shop().db.get_hash(), set()
    for task in retail.TASKS:
        shop = get_expected_db("retail", task.evaluation_criteria.actions or [])
        if shop.db.get_hash() == untouched:
            found.add(task.id)
        for key in list(shop.store.keys()):  # Their store would keep every task's database.
            shop.store.delete(key)
    return found


def main() -> None:
    server = ThreadingHTTPServer(("127.0.0.1", 0), ScriptedModels)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}/v1"
    print(f"{len(_TASKS)} tasks, {len(retail.tools)} tools")
    with TemporaryDirectory() as folder:
        project = Path(folder)
        (project / "evals").mkdir()
        shutil.copy(retail.__file__, project / "evals")
        for model, wanted in {"reference": set(_TASKS), "idle": unchanged_tasks()}.items():
            evaluate(project, url, "--model", model, "--record")
            report, took = evaluate(project, url, "--model", model)
            suite = report["suites"][0]
            checks = {case["id"]: case["attempts"][0]["checks"] for case in suite["cases"]}
            right = {task_id for task_id, results in checks.items() if results and results[0]["passed"]}
            figures = suite["figures"]
            print(
                f"{model}: {len(right)} right databases, {figures['passed']} tasks passed. "
                f"Replaying {figures['turns'] + figures['user_turns']:.0f} calls took {took}."
            )
            if right != wanted or report["spent_calls"] or (model == "reference" and figures["failed"]):
                raise SystemExit(f"That is wrong. Databases that differ: {sorted(right ^ wanted)}")


if __name__ == "__main__":
    main()
