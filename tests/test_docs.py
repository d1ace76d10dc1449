"""Every Python example in the README and docs/ runs, and every link leads somewhere."""

import ast
import json
import re
import tomllib
from pathlib import Path

import pytest

from tests.support.server import say

ROOT = Path(__file__).parent.parent
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
ASYNCIO = "pytest_asyncio.plugin"
BLOCK = re.compile(r'^```(\w+)(?: title="(\S+)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)


def made_up(schema, numbers):
    """A value that fits a JSON schema, using up `numbers` first."""
    if choices := schema.get("enum"):
        return choices[0]
    if options := schema.get("anyOf"):
        return made_up(options[0], numbers)
    match schema.get("type"):
        case "object":
            return {name: made_up(field, numbers) for name, field in schema.get("properties", {}).items()}
        case "array":
            return [made_up(schema.get("items", {}), numbers)] * max(schema.get("minItems", 1), 1)
        case "integer" | "number":
            number = numbers.pop(0) if numbers else 4
            return min(
                max(schema.get("minimum", schema.get("exclusiveMinimum", 0) + 1), number),
                schema.get("maximum", 9999),
            )
        case "boolean":
            return True
    return "2027-05-01" if schema.get("format") == "date" else "Lisbon"


def obliging_model(request):
    """Calls each tool once, and then answers with the results."""
    tools = {tool["function"]["name"]: tool["function"]["parameters"] for tool in request.get("tools", [])}
    final = tools.pop("final_answer", None)
    if schema := request.get("response_format", {}).get("json_schema"):
        return json.dumps(made_up(schema["schema"], []))
    if tools and request["messages"][-1]["role"] == "user":
        numbers = list(map(int, re.findall(r"\d+", str(request["messages"][-1]["content"]))))
        return say(None, *((name, made_up(schema, list(numbers))) for name, schema in tools.items()))
    if final:
        return say(None, ("final_answer", made_up(final, [])))
    return " ".join(["Here you are.", *(m["content"] for m in request["messages"] if m["role"] == "tool")])


def record_the_tests(project, text):
    """Run `pytest --record`, with only the plugins that the page's text shows a need for."""
    needed = {ASYNCIO: "async def test_", "syrupy": "snapshot)", "hypothesispytest": "@given"}
    plugins = [plugin for plugin, sign in needed.items() if sign in text]
    if ASYNCIO in plugins:
        project.write(
            "pytest.ini", "[pytest]\nasyncio_default_fixture_loop_scope=function\nasyncio_mode=auto"
        )
    flags = ["--snapshot-update"] if "syrupy" in plugins else []
    project.pytest("--record", *flags, plugins=plugins).expect(0)


# The tutorial has a test of its own.
EXAMPLE_PAGES = [page for page in PAGES if "```python" in page.read_text() and page.name != "tutorial.md"]


@pytest.mark.parametrize("page", EXAMPLE_PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, project, server):
    server.answer, server.reasons = obliging_model, True
    script = ""
    for language, name, code in BLOCK.findall(page.read_text()):
        if language == "python" and (header := re.match(r"# (\S+\.py)\n", code)):
            name = header[1]
        if name:
            project.write(name, code)
        elif language == "python":
            script += code + "\n\n"
    project.write("test_page.py", script)
    if "def test_" in script or any(path.name != "test_page.py" for path in project.root.glob("test_*.py")):
        record_the_tests(project, page.read_text())
    elif script:
        project.python("-W", "error", "test_page.py").expect(0)
    if (project.root / "evals").exists():
        project.command("eval", "--record", "--accept").expect(0)
    assert server.refusals == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    broken = []
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", page.read_text())):
        path = page.parent / target if target else page
        headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE) if anchor and path.exists() else []
        anchors = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
        if not path.exists() or (anchor and anchor not in anchors):
            broken.append(f"{target}#{anchor}")

    assert broken == []


def test_the_failures_that_are_explained_are_in_the_source():
    files = [*ROOT.glob("agentroute/**/*.py"), *ROOT.glob("harness/**/*.py")]
    texts = "\n".join(
        node.value
        for file in files
        for node in ast.walk(ast.parse(file.read_bytes()))
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
    )
    first_cells = re.findall(r"^\| (`.*?`) \|", (ROOT / "docs/troubleshooting.md").read_text(), re.MULTILINE)
    pieces = [piece.strip() for cell in first_cells for piece in re.split(r"`, `|[`…]", cell)]

    assert len(first_cells) > 30
    assert [piece for piece in pieces if piece not in texts] == []


def test_every_page_is_in_the_readme_and_in_the_navigation_of_the_site():
    sections = tomllib.loads((ROOT / "zensical.toml").read_text())["project"]["nav"]
    navigation = [page for section in sections for pages in section.values() for page in pages]
    names = [page.relative_to(ROOT).as_posix() for page in PAGES]
    readme = (ROOT / "README.md").read_text()

    assert sorted(navigation) == sorted(names)
    assert [name for name in names if f"]({name})" not in readme] == ["README.md"]
