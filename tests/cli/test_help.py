import pytest


@pytest.mark.parametrize("group", [(), ("case",), ("cassette",), ("judge",)])
def test_no_summary_of_a_command_is_cut_short(project, group):
    _, _, commands = project.command(*group, "--help").expect(0).text.partition("Commands:")

    assert commands.strip() and "..." not in commands


@pytest.mark.parametrize("command", ["eval", "compare", "judge check", "proxy --cassette a.yaml"])
def test_each_command_that_records_takes_one_mode(project, command):
    words = [*command.split(), "--record", "--rerecord", "."]

    assert "--record or --rerecord, not both" in project.command(*words).expect(2).text
