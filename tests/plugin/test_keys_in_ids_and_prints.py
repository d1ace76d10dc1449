"""A key is in no test's id and in nothing that a test prints, and ids still select tests."""

import os
import sys

import pytest

KEY = "gw-" + "Zq81LmPx7TtVb3Nw5Hd2h4Kd9WmB2xRf7Tn0Lc6Y"
ENV = {"SHOP_API_KEY": KEY}
HEAD = """
import logging, os, pathlib, sys
import pytest
from agentroute import Agent

KEY = os.environ.get("SHOP_API_KEY") or pathlib.Path("key.txt").read_text()
"""
PARAMETERS = """
@pytest.mark.parametrize("key", [KEY, "other"])
def test_plain(key): assert key == "other"

@pytest.mark.parametrize("key", [pytest.param(1, id=f"with-{KEY}")])
def test_named(key): pass

@pytest.fixture(params=[KEY], ids=str)
def client(): pass

def test_fixture(client): pytest.skip()
"""


@pytest.mark.parametrize("flags", [[], ["-n", "1"]], ids=["alone", "xdist"])
def test_an_id_has_the_variables_name(project, flags):
    project.write("test_it.py", HEAD + PARAMETERS)
    shown = (
        project.pytest("-v", "-rA", "--junitxml=out.xml", *flags, plugins=["xdist"], env=ENV).expect(1).text
    )

    for text in (shown, project.read("out.xml"), project.read(".pytest_cache/v/cache/lastfailed")):
        assert KEY[-12:] not in text and "test_plain[SHOP_API_KEY]" in text


@pytest.mark.parametrize("parameter", ["SHOP_API_KEY", KEY], ids=["name", "value"])
def test_either_form_of_the_id_selects_the_test(project, parameter):
    project.write("test_it.py", HEAD + PARAMETERS)

    assert (
        "1 passed in" in project.pytest(f"test_it.py::test_named[with-{parameter}]", env=ENV).expect(0).text
    )
    project.pytest("--deselect", f"test_it.py::test_plain[{parameter}]", env=ENV).expect(0)


def test_an_id_loses_a_key_from_a_file_that_an_agent_has_used(project, server):
    project.write("key.txt", KEY)
    test = """
@pytest.mark.parametrize("key", [KEY])
def test_it(key):
    Agent("a", model="m", api_key=key).run("Hi")
"""
    project.write("test_it.py", HEAD + test)
    shown = project.pytest("--record", "-rA", "--junitxml=out.xml", is_forked=False).expect(0).text

    assert KEY not in shown + project.read("out.xml")


@pytest.mark.parametrize("flag", ["-s", "--capture=tee-sys", "--capture=fd"])
def test_what_is_printed_past_the_capture_loses_keys(project, flag):
    project.write("conftest.py", HEAD + "logging.basicConfig()\nprint('conftest', KEY)")
    test = """
def test_it(capsys):
    with capsys.disabled():
        print("out", KEY)
        sys.stderr.writelines(["err ", KEY])
        logging.warning("log %s", KEY)

def test_plain():
    print("plain", KEY)
"""
    project.write("test_it.py", HEAD + test)
    shown = project.pytest(flag, env=ENV, is_forked=False).expect(0).text

    assert KEY[-12:] not in shown and "out <" in shown and "err <" in shown


@pytest.mark.skipif(sys.platform == "win32", reason="opens a pseudo-terminal")
def test_a_terminal_is_still_one_and_pdb_works_in_it(project):
    test = """
def test_it():
    assert sys.stdout.isatty() and sys.stdout is sys.__stdout__
    breakpoint()
"""
    project.write("test_it.py", HEAD + test)
    command = [sys.executable, "-m", "pytest", "-p", "agentroute", "-s"]
    typed = iter([b"p 6 * 7, KEY\n", b"c\n"])
    with project.in_terminal(command, env=ENV) as (process, terminal):
        shown = b""
        while b" passed" not in shown and b" failed" not in shown:
            shown += os.read(terminal, 4096)
            if shown.endswith(b"(Pdb) "):
                os.write(terminal, next(typed))

    assert process.returncode == 0 and b"(42, '<" in shown and KEY.encode() not in shown
