"""Parsing YAML that may be hostile, without exhausting the stack or memory."""

from __future__ import annotations

import re
from typing import Any

import yaml12

from agentroute.json_text import MAX_DEPTH, load_json
from agentroute.limits import PastLimit

MAX_ALIASED_NODES = 1_000_000
MAX_ALIASED_CHARS = 64 * 2**20

# Block nesting takes a column a level, and the parser limits flow nesting itself.
_MAYBE_DEEP = re.compile(r"\n[ \t?:-]{400}")
_UNPRINTABLE = re.compile("[^\t\n\r\x20-\x7e]")


def parse_yaml(text: str) -> Any:
    """The one document in `text`. Raises ValueError with the cause."""
    if _MAYBE_DEEP.search("\n" + text.replace("\r", "\n")) or _may_have_alias(text):
        check_expansion(text)
    documents = yaml12.parse_yaml(
        text, multi=True, handlers={"!json": lambda value: load_json(str(value))} if "!json" in text else None
    )
    if len(documents) > 1:
        raise ValueError("it holds more than one YAML document")
    return documents[0] if documents else None


def quickest_loader() -> Any:
    """PyYAML's safe loader: the one in C, unless it was installed without that."""
    import yaml

    return getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def _may_have_alias(text: str) -> bool:
    if "&" not in text or "*" not in text:
        return False
    name = r"([^\s,\[\]{}]+)"
    return not set(re.findall("&" + name, text)).isdisjoint(re.findall(r"\*" + name, text))


def check_expansion(text: str) -> None:
    """Measure the document from PyYAML's events, which expand nothing and use no recursion."""
    import yaml

    sizes: dict[str | None, tuple[int, int]] = {}
    opened: list[tuple[str | None, int, int]] = []
    nodes = chars = aliased_nodes = aliased_chars = 0
    try:
        # Only the structure matters, and YAML 1.1 reads some characters differently.
        for event in yaml.parse(_UNPRINTABLE.sub("_", text), quickest_loader()):
            if isinstance(event, yaml.CollectionStartEvent):
                opened.append((event.anchor, nodes, chars))
                nodes += 1
            elif isinstance(event, yaml.CollectionEndEvent):
                anchor, nodes_before, chars_before = opened.pop()
                sizes[anchor] = nodes - nodes_before, chars - chars_before
            elif isinstance(event, yaml.ScalarEvent):
                sizes[event.anchor] = 1, len(event.value)
                nodes, chars = nodes + 1, chars + len(event.value)
            elif isinstance(event, yaml.AliasEvent):
                more_nodes, more_chars = sizes.get(event.anchor, (1, 0))
                nodes, aliased_nodes = nodes + more_nodes, aliased_nodes + more_nodes
                chars, aliased_chars = chars + more_chars, aliased_chars + more_chars
            if len(opened) > MAX_DEPTH:
                raise PastLimit(f"it nests deeper than the limit of {MAX_DEPTH} levels")
            if aliased_nodes > MAX_ALIASED_NODES or aliased_chars > MAX_ALIASED_CHARS:
                raise PastLimit(
                    f"its YAML aliases expand past the limit of {MAX_ALIASED_NODES:,} values "
                    f"or {MAX_ALIASED_CHARS >> 20} MiB"
                )
    except yaml.YAMLError as error:
        raise ValueError(" ".join(str(error).split())) from None
