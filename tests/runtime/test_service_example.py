"""The manual's FastAPI service, with the test that the manual gives for it."""

import re
from pathlib import Path

from tests.support.server import call

PAGE = (Path(__file__).parents[2] / "docs/services.md").read_text()


def test_it_records_and_then_replays_with_the_server_down_and_no_refund(project, server):
    files = dict(re.findall(r"^```python\n# (\S+)\n(.*?)^```$", PAGE, re.MULTILINE | re.DOTALL))
    for name, code in files.items():
        project.write(name, code)
    server.script(call("refund", order=12), "Order 12 is refunded.")
    project.pytest("--record").expect(0)

    server.stop()
    broken = files["service.py"].replace('return f"Refunded', 'raise SystemExit; f"Refunded')
    assert broken != files["service.py"]
    project.write("service.py", broken)

    assert "2 calls replayed" in project.pytest().expect(0).text
