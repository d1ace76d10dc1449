"""`prune` keeps the cassette of a test that code attaches to a module or a class."""

import pytest

ASK = """
import inspect, sys
from agentroute import Agent

def ask(self=None):
    Agent("a", model="m").run("Hello")
"""
SETS = "def attach(to): setattr(to, 'test_a', ask)"
BY_FRAME = "def attach(*_): sys._getframe(1).f_globals['test_a'] = ask"
WAYS = {
    "module": (SETS, "attach(sys.modules[__name__])"),
    "module, with a result": (SETS, "this = sys.modules[__name__]\n_ = attach(this)"),
    "module's name": ("def attach(name): sys.modules[name].test_a = ask", "made = attach(__name__)"),
    "class": (SETS, "class TestIt: pass\nattach(TestIt)"),
    "classes in a loop": (SETS, "class TestIt: pass\nfor each in [TestIt]: _ = attach(each)"),
    "unittest class": (SETS, "import unittest\nclass It(unittest.TestCase): pass\n_ = [attach(It)]"),
    "own helper": ("attach = None", "class TestIt: pass\ndef add(to): to.test_a = ask\nadd(TestIt)"),
    "own function": (SETS, "class TestIt: pass\ndef add(): attach(TestIt)\n_ = add()"),
    "caller's frame": (BY_FRAME, "_ = attach()"),
    "class body": (BY_FRAME.replace("f_globals", "f_locals"), "class TestIt: attach()"),
    "decorator": ("def attach(check): check.__globals__['test_a'] = ask", "@attach\ndef check(): pass"),
    "conftest": ("import test_it\nattach = None\ndef add(): test_it.test_a = ask", "", "helpers.add()"),
    "hook": (
        "attach = None",
        "check = ask",
        "def pytest_pycollect_makeitem(collector, name, obj):\n"
        " if name == 'check': return pytest.Function.from_parent(collector, name='test_a', callobj=obj)",
    ),
}


@pytest.mark.parametrize("way", WAYS)
def test_an_attached_test_keeps_its_cassette(project, server, way):
    helper, use, *conftest = WAYS[way]
    project.write("helpers.py", ASK + helper)
    project.write("conftest.py", "\n".join(["import helpers, pytest", *conftest]))
    head = "" if way == "conftest" else "import sys\nfrom helpers import ask, attach\n"
    project.write("test_it.py", head + use)
    project.pytest("--record").expect(0)

    assert "0 unused" in project.command("cassette", "prune").expect(0).text
    project.pytest().expect(0)


@pytest.mark.parametrize(
    ("source", "is_pruned"),
    [
        ("from a_library import generate\ngenerate('cases.json')", False),
        ("from a_library import expand\n@expand([1])\ndef test_a(n): pass", False),
        ("@pytest.mark.slow\ndef test_a(): pass", True),
        ("load_dotenv()\nlog = logging.getLogger(__name__)\nagent = Agent('a', output=Answer)", True),
        ("@agent.tool\ndef add(): pass\nif __name__ == '__main__': unittest.main()", True),
        ("def test_b(monkeypatch): monkeypatch.setattr(app, 'x', 1); check(app.__dict__)", True),
    ],
)
def test_what_a_library_may_make_is_kept_and_a_plain_file_is_pruned(project, source, is_pruned):
    project.write("test_it.py", source)
    project.write("cassettes/test_it/a.yaml", 'format: 1\nowner: "test_it.py::test_a_0"\nend: true')

    project.command("cassette", "prune").expect(0)

    assert bool(project.cassettes()) != is_pruned
