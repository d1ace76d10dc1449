import re

from tests.support.server import call, last_text


def test_the_starter_works_at_once_and_its_printed_commands_do_too(project, server):
    def model(request):
        if request["messages"][-1]["role"] == "tool":
            return f"{last_text(request)} nights."
        first, last = map(int, re.findall(r"\d+", last_text(request)))
        return call("nights_between", check_in_day=first, check_out_day=last)

    server.answer = model
    output = project.command("init").expect(0).stdout
    test, suite = (line.split() for line in output.splitlines() if line.startswith("  "))

    assert "1 passed" in project.pytest(*test[1:]).expect(0).text
    assert server.requests == []
    assert 'pythonpath = ["."] under [tool.pytest.ini_options]' in output
    project.command(*suite[1:]).expect(0)
    assert "3/3" in project.command("eval").expect(0).text


def test_nothing_is_overwritten_or_added_twice(project):
    project.write("trip_agent.py", "mine")
    (project.root / ".gitignore").write_bytes(b"build/\r\n.env")
    project.write("pyproject.toml", '[tool.agentroute]\ncassettes = "tests/tapes"')

    for _ in range(2):
        assert "kept     trip_agent.py" in project.command("init").expect(0).stdout

    assert project.read("trip_agent.py") == "mine"
    assert (project.root / ".gitignore").read_bytes() == b"build/\r\n.env\r\n.journal/\r\n"
    assert project.read(".gitattributes") == "tests/tapes/**/*.yaml text eol=lf\n"
