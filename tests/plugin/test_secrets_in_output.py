"""A secret that a cassette or a script has met is in nothing that pytest prints or writes."""

import json

import pytest

KEY = "gw-" + "Zq81LmPx7TtVb3Nw5Hd2h4Kd9WmB2xRf7Tn0Lc6Y"
SOURCES = ["session", "module", "block", "held", "imported", "conftest", "script", "instructions", "asked"]
PASSWORDS = {source: f"otter{number}5x" for number, source in enumerate(SOURCES)}
SHOW_ALL = ("-rA", "--junitxml=out.xml", "-o", "junit_logging=all", "-o", "junit_family=legacy")

HELPERS = """
import json
from pathlib import Path

from agentroute import Agent
from agentroute_harness import use_cassette

def secret(name):
    return json.loads(Path("secrets.json").read_text())[name]

def log_in(name):
    Agent("a", model="m").run(f"Log in with password={secret(name)} now")
    return secret(name)

def log_in_apart(name):
    with use_cassette(f"{name}.yaml", record="missing"):
        return log_in(name)
"""
CONFTEST = """
import pytest
from helpers import *

FROM_CONFTEST = log_in_apart("conftest")

@pytest.fixture(scope="session")
def session():
    return log_in("session")

@pytest.fixture(scope="module")
def module():
    return log_in("module")

@pytest.fixture(scope="module")
def asked_for():
    return log_in("asked")

@pytest.fixture
def asked(request):
    return request.getfixturevalue("asked_for")

@pytest.fixture(scope="module")
def held():
    return log_in_apart("held")

@pytest.fixture
def block():
    return log_in_apart("block")

@pytest.fixture
def conftest():
    return FROM_CONFTEST
"""
EVERY_SOURCE = f"""
import pytest
from agentroute_harness import Script
from helpers import *

IMPORTED = log_in_apart("imported")

@pytest.fixture(params={SOURCES})
def password(request):
    if request.param == "imported":
        return IMPORTED
    if request.param == "script":
        with Script("Done."):
            return log_in("script")
    if request.param == "instructions":
        with Script("Done."):
            Agent("a", model="m", instructions=f"password={{secret('instructions')}}").run("Go")
        return secret("instructions")
    return request.getfixturevalue(request.param)
"""


@pytest.fixture(autouse=True)
def with_secrets(project, server):
    project.write("secrets.json", json.dumps(PASSWORDS | {"key": KEY, "word": "sunshine"}))
    project.write("helpers.py", HELPERS)
    project.write("conftest.py", CONFTEST)


def leaked(*texts):
    return [name for name, value in (PASSWORDS | {"key": KEY}).items() if value in "".join(texts)]


def test_whichever_cassette_found_a_password_it_is_in_no_report_or_snapshot(project, server):
    tests = """
def test_fails(password):
    raise RuntimeError(f"Got {password}")

def test_snapshot(password, snapshot):
    assert f"Got {password}" == snapshot
"""
    project.write("test_it.py", EVERY_SOURCE + tests)
    for flags in (["--record", "--snapshot-update"], []):
        shown = project.pytest(*SHOW_ALL, "--showlocals", *flags, plugins=["syrupy"]).expect(1).text
        snapshots = project.read("__snapshots__/test_it.ambr")

        assert leaked(shown, project.read("out.xml"), snapshots) == []
        assert f"{len(SOURCES)} failed, {len(SOURCES)} passed" in shown
        assert snapshots.count("Got <redacted>") == len(SOURCES)
        server.stop()


@pytest.mark.parametrize("flags", [[], ["-p", "xdist", "-n", "1"]], ids=["alone", "xdist"])
def test_no_part_of_the_output_has_a_secret(project, flags):
    project.write(
        "test_it.py",
        """
        import logging, warnings
        import pytest
        from helpers import *

        @pytest.fixture
        def both():
            Agent("a", model="m", api_key=secret("key")).run("Hello")
            return f"Got {log_in('block')} and {secret('key')}"

        def test_properties(both, record_property, record_testsuite_property):
            record_property("text", both)
            record_property("data", {"answer": both})
            record_property("number", 7)
            record_testsuite_property("suite", both)

        @pytest.mark.filterwarnings("ignore")
        def test_attribute(both, record_xml_attribute):
            record_xml_attribute("answer", both)

        def test_skips(both):
            pytest.skip(both)

        def test_xfails(both):
            pytest.xfail(both)

        @pytest.mark.filterwarnings("default")
        def test_warns(both):
            warnings.warn(both)

        def test_prints(both):
            print(both)
            logging.warning(both)

        def test_subtest(both, subtests):
            with subtests.test(both, answer=both):
                print(both)
                raise RuntimeError

        @pytest.fixture(scope="module")
        def fails_last():
            password = log_in("held")
            yield
            raise RuntimeError(password)

        def test_misses(module, fails_last):
            with use_cassette("absent.yaml", record="none"):
                Agent("a", model="m").run(module)

        def test_uses_no_fixture():
            pass
        """,
    )
    project.write("test_broken.py", "from helpers import *\nraise RuntimeError(log_in_apart('imported'))")
    finished = project.pytest(*SHOW_ALL, "--record", "--continue-on-collection-errors", *flags).expect(1)
    junit = project.read("out.xml")

    assert leaked(finished.text, junit) == []
    assert "UserWarning: Got <redacted:password.data> and <redacted:api_key" in finished.text
    assert '<property name="number" value="7" />' in junit


def test_the_reason_for_an_exit_has_none(project):
    test = "import pytest\ndef test_it(module):\n    pytest.exit(f'Got {module}')"
    project.write("test_it.py", test)

    assert "Exit: Got <redacted:password.data>" in project.pytest("--record").expect(2).text


def test_a_snapshot_does_not_depend_on_which_tests_ran_before(project, server):
    project.write(
        "test_it.py",
        """
        from helpers import *

        def test_finds(module, snapshot):
            assert [module, log_in("block"), log_in_apart("word")] == snapshot

        def test_other(snapshot):
            assert [secret("module"), secret("block"), secret("word")] == snapshot
        """,
    )
    project.pytest("--record", "--snapshot-update", plugins=["syrupy"]).expect(0)
    assert project.read("__snapshots__/test_it.ambr").count("<redacted>") == 3

    server.stop()
    project.pytest("test_it.py::test_other", "test_it.py::test_finds", plugins=["syrupy"]).expect(0)


def cassettes(project):
    """The names and the text of all that was recorded."""
    files = sorted((project.root / "cassettes").rglob("*.yaml"))
    return "\n".join(f"{file.name}\n{file.read_text()}" for file in files)


@pytest.mark.parametrize("value", ["otter75x", "0b9f6c1e-52d7-4a3b-9e41-7c2d8f6a1b35", KEY], ids=range(3))
def test_a_parameter_from_a_secret_variable_names_its_cassette_by_the_variable(project, server, value):
    project.write(
        "test_it.py",
        """
        import os
        import pytest
        from helpers import *

        @pytest.fixture(scope="module", params=[os.environ["SHOP_PASSWORD"]])
        def greeted(request):
            Agent("a", model="m").run("Hello")

        @pytest.mark.parametrize("password", [os.environ["SHOP_PASSWORD"], "wrong"])
        def test_it(greeted, password):
            Agent("a", model="m").run(f"Use {password}")
        """,
    )
    project.pytest("--record", env={"SHOP_PASSWORD": value}).expect(0)
    server.stop()

    assert value not in cassettes(project)
    assert "test_it[SHOP_PASSWORD-wrong]" in cassettes(project)
    project.pytest(env={"SHOP_PASSWORD": "another-machine-s-2"}).expect(0)


def test_a_dummy_that_the_test_spells_out_names_its_cassette_on_every_machine(project, server):
    project.write(
        "test_it.py",
        """
        import pytest
        from helpers import *

        @pytest.mark.parametrize("key", ["dummy-key-1"])
        def test_it(key):
            Agent("a", model="m").run("Hello")
        """,
    )
    project.pytest("--record", env={"SHOP_API_KEY": KEY}).expect(0)
    server.stop()

    project.pytest(env={"SHOP_API_KEY": "dummy-key-1"}).expect(0)


def test_a_password_that_a_wider_fixture_met_stays_out_of_a_test_s_cassette(project, server):
    project.write(
        "test_it.py",
        """
        from helpers import *

        def test_uses(module):
            assert Agent("a", model="m").run(f"Use {module} again").output

        def test_other():
            Agent("a", model="m").run("Hello")
        """,
    )
    project.pytest("--record").expect(0)
    server.stop()

    assert leaked(cassettes(project)) == []
    project.pytest().expect(0)


def test_live_logs_and_the_log_file(project):
    project.write(
        "test_it.py",
        """
        import logging, os
        from helpers import *

        def test_it(caplog):
            logging.warning("Sending %s", os.environ["SHOP_API_KEY"])
            logging.warning("Connecting with password=%s", secret("block"))
            logging.warning("Tried %s again", log_in("block"))
            assert secret("block") in caplog.text
        """,
    )

    logs = ("--log-cli-level=INFO", "--log-file=out.log")
    shown = project.pytest("--record", *logs, env={"SHOP_API_KEY": KEY}).expect(0).text

    for text in (shown, project.read("out.log")):
        assert "Sending <redacted:SHOP_API_KEY>" in text
        assert "Tried <redacted:password.data> again" in text
        assert leaked(text) == []
