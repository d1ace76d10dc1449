"""The models that we tell people to use exist, going by pydantic-ai's weekly copy of OpenRouter's list."""

import re
from pathlib import Path

import pytest
from pydantic_ai.providers._openrouter_input_modalities import OPENROUTER_INPUT_MODALITIES as LISTED

from agentroute import resolve_model

ROOT = Path(__file__).parent.parent
PATTERNS = ["README.md", "docs/*.md", "evals/*.py", "scripts/*.py", "harness/*/cli/starter/*.*"]
VENDORS = "|".join({re.escape(name.partition("/")[0]) for name in LISTED})
FAMILIES = r"claude|gpt|gemini|gemma|llama|[a-z]+stral|deepseek|grok|kimi|glm"
# A name stands in quotes, after --model, or as the model in a cassette.
NAME = re.compile(
    rf"""(?:["'`]|--model[ =]|^ *model: )((?:{VENDORS})/[\w.-]*\w|(?:{FAMILIES})-[\w.-]*\w)""", re.MULTILINE
)


def unlisted(text):
    return [name for name in NAME.findall(text) if resolve_model(name).endpoint().slug not in LISTED]


@pytest.mark.parametrize("pattern", PATTERNS)
def test_every_model_that_we_name_is_listed(pattern):
    paths = sorted(ROOT.glob(pattern))

    assert paths
    assert [(path.name, name) for path in paths for name in unlisted(path.read_text())] == []


def test_a_retired_model_is_noticed():
    text = 'Agent(model=["claude-sonnet-4", "gpt-4o"]) or --model openai/gpt-1.'

    assert unlisted(text) == ["claude-sonnet-4", "openai/gpt-1"]
