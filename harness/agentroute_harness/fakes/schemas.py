"""Hypothesis strategies for JSON values that fit a schema, with its bounds tried often."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator
from datetime import UTC
from fractions import Fraction
from typing import Any

from hypothesis import strategies as st

Schema = dict[str, Any]
Values = st.SearchStrategy[Any]

_DEEPEST = 3
"""How often a recursive type may hold itself."""
_EXTRA_ITEMS = 3
_LIMITS = {"minimum": -1, "maximum": 1, "exclusiveMinimum": 0, "exclusiveMaximum": 0}
"""The step from each bound to the nearest whole number outside it."""
_AWKWARD_TEXTS = ("", " ", "null", "../x", "'; --", "<b>", "a\nb", "é😀", "x" * 300)
_AWKWARD_NUMBERS = (0, 1, -1, 100, 1000, 2**31, -(2**31), 10**18)
_FORMATS: dict[str, Values] = {
    "date": st.dates().map(str),
    "date-time": st.datetimes(timezones=st.just(UTC)).map(lambda moment: moment.isoformat()),
    "time": st.times().map(str),
    "duration": st.integers(0, 10**7).map("PT{}S".format),
    "email": st.integers(0, 99).map("user{}@example.com".format),
    "uri": st.integers(0, 99).map("https://host.invalid/{}".format),
    "ipv4": st.integers(1, 254).map("192.0.2.{}".format),
    "ipv6": st.integers(1, 9999).map("2001:db8::{}".format),
    "uuid": st.integers(0, 2**48 - 1).map("00000000-0000-4000-8000-{:012x}".format),
}
_FORMATS |= {"uuid4": _FORMATS["uuid"], "ipvanyaddress": _FORMATS["ipv4"]}


class SchemaValues:
    """Makes strategies for the parts of one schema, `root`, in which it looks up each `$ref`.

    `chosen` gives the test's own strategy for a property, by name, or None.
    """

    def __init__(self, root: Schema, chosen: Callable[[str], Values | None]) -> None:
        self._root = root
        self._chosen = chosen

    def fitting(self, schema: Any, depth: int = 0) -> Values:
        if not isinstance(schema, dict):
            return self.fitting({}) if schema else st.nothing()
        if "$ref" in schema:
            if depth >= _DEEPEST:
                return st.nothing()
            return self.fitting(self._resolve(schema["$ref"]) | _without(schema, "$ref"), depth + 1)
        if "const" in schema or "enum" in schema:
            return st.sampled_from(schema.get("enum") or [schema.get("const")])
        if "allOf" in schema:
            return self.fitting(self._merged(schema), depth)
        for key in ("anyOf", "oneOf"):
            if key in schema:
                rest = _without(schema, key)
                options = [rest | option for option in schema[key] if isinstance(option, dict)]
                if any(option.get("type") == "number" and option.keys() & _LIMITS for option in options):
                    # A decimal's text form carries none of the bounds that its number form has.
                    options = [option for option in options if option.get("type") != "string"]
                return st.one_of([self.fitting(option, depth) for option in options])
        kinds = schema.get("type") or ("object" if "properties" in schema else None)
        kinds = kinds or ["integer", "string", "boolean", "null"]
        return st.one_of(
            [self._of_type(kind, schema, depth) for kind in ([kinds] if isinstance(kinds, str) else kinds)]
        )

    def _of_type(self, kind: str, schema: Schema, depth: int) -> Values:
        match kind:
            case "object":
                return self._objects(schema, depth)
            case "array":
                return self._arrays(schema, depth)
            case "string":
                return _texts(schema)
            case "integer" | "number":
                return _numbers(schema, whole=kind == "integer")
            case "boolean":
                return st.booleans()
        return st.none()

    def _objects(self, schema: Schema, depth: int) -> Values:
        if "properties" in schema:
            fields = {
                name: self.fitting(field, depth) if (chosen := self._chosen(name)) is None else chosen
                for name, field in schema["properties"].items()
            }
            required = {name: fields.pop(name) for name in schema.get("required", ()) if name in fields}
            return st.fixed_dictionaries(required, optional=fields).map(
                lambda made: {name: made[name] for name in schema["properties"] if name in made}
            )
        names, values = schema.get("propertyNames", {}), schema.get("additionalProperties", True)
        for pattern, patterned in list(schema.get("patternProperties", {}).items())[:1]:
            names, values = names | {"pattern": pattern}, patterned
        keys, items = self.fitting({"type": "string"} | names, depth).map(str), self.fitting(values, depth)
        least = schema.get("minProperties", 0)
        if items.is_empty:
            return st.nothing() if least else st.builds(dict)
        most = min(schema.get("maxProperties", math.inf), least + _EXTRA_ITEMS)
        return st.dictionaries(keys, items, min_size=least, max_size=most)

    def _arrays(self, schema: Schema, depth: int) -> Values:
        if "prefixItems" in schema:
            return st.tuples(*(self.fitting(item, depth) for item in schema["prefixItems"])).map(list)
        items, least = self.fitting(schema.get("items", True), depth), schema.get("minItems", 0)
        if items.is_empty:
            return st.nothing() if least else st.builds(list)
        most = min(schema.get("maxItems", least + _EXTRA_ITEMS), least + 20)
        return st.lists(
            items, min_size=least, max_size=most, unique_by=repr if schema.get("uniqueItems") else None
        )

    def _resolve(self, reference: str) -> Schema:
        found = self._root
        for key in reference.split("/")[1:]:
            found = found.get(key, {})
        return found

    def _merged(self, schema: Schema) -> Schema:
        merged = _without(schema, "allOf")
        for part in schema["allOf"]:
            part = self._resolve(part["$ref"]) if "$ref" in part else part
            joined: Schema = {}
            if "properties" in part:
                joined["properties"] = merged.get("properties", {}) | part["properties"]
            if "required" in part:
                joined["required"] = [*merged.get("required", ()), *part["required"]]
            merged = merged | part | joined
        return merged


def just_outside(schema: Any) -> Iterator[Any]:
    """Values that miss one of the schema's own limits by as little as can be."""
    if not isinstance(schema, dict):
        return
    for key, step in _LIMITS.items():
        if key in schema:
            yield schema[key] + step
    for key, step in (("minLength", -1), ("maxLength", 1)):
        if 0 <= schema.get(key, -2) + step <= 10_000:
            yield "x" * (schema[key] + step)
    if "enum" in schema:
        yield "none of these"
    for option in schema.get("anyOf", ()):
        yield from just_outside(option)


def _numbers(schema: Schema, *, whole: bool) -> Values:
    low = max(schema.get("minimum", -math.inf), schema.get("exclusiveMinimum", -math.inf))
    high = min(schema.get("maximum", math.inf), schema.get("exclusiveMaximum", math.inf))
    excluded = (schema.get("exclusiveMinimum"), schema.get("exclusiveMaximum"))

    def multiples(unit: Fraction) -> Values:
        def nearest(bound: float, rounded: Callable[[Fraction], int], inward: int) -> int | None:
            if math.isinf(bound):
                return None
            exact = Fraction(str(bound)) / unit
            return rounded(exact) + inward * (bound in excluded and exact.denominator == 1)

        first, last = nearest(low, math.ceil, 1), nearest(high, math.floor, -1)
        if first is not None and last is not None and first > last:
            return st.nothing()
        edges = [edge for edge in (first, last) if edge is not None]
        edges += [n for n in _AWKWARD_NUMBERS if low < n * unit < high]
        # Most limits that matter are in a tool's code and not its schema, and are of everyday size.
        start = 0 if last is None or last > 0 else last - 100
        start = start if first is None else max(first, start)
        everyday = st.integers(start, start + 100 if last is None else min(last, start + 100))
        counts = _weighted((everyday, 5), (st.integers(first, last), 1), (st.sampled_from(edges), 1))
        return counts.map(lambda n: int(n * unit) if (n * unit).denominator == 1 else float(n * unit))

    if "multipleOf" in schema or whole:
        unit = Fraction(str(schema.get("multipleOf", 1)))
        return multiples(Fraction(unit.numerator) if whole else unit)
    floats = st.floats(
        None if math.isinf(low) else low,
        None if math.isinf(high) else high,
        exclude_min=low in excluded,
        exclude_max=high in excluded,
        allow_nan=False,
        allow_infinity=False,
    )
    return _weighted((multiples(Fraction(1)), 6), (multiples(Fraction(1, 100)), 1), (floats, 1))


def _texts(schema: Schema) -> Values:
    if schema.get("format") in _FORMATS:
        return _FORMATS[schema["format"]]
    least, most = schema.get("minLength", 0), schema.get("maxLength", math.inf)
    if "pattern" in schema:
        try:
            matching = st.from_regex(re.compile(schema["pattern"], re.ASCII), fullmatch=True)
        except re.error:
            pass  # Written for another engine. The agent's own validation still holds.
        else:
            return matching.filter(lambda text: least <= len(text) <= most)
    edges = ["x" * size for size in (least, most) if size <= 10_000]
    edges += [text for text in _AWKWARD_TEXTS if least <= len(text) <= most]
    return st.text(min_size=least, max_size=min(most, least + 20)) | st.sampled_from(edges or ["x" * least])


def _weighted(*options: tuple[Values, int]) -> Values:
    """Like `one_of`, which gives each option the same chance however often it is listed."""
    listed = [strategy for strategy, weight in options if not strategy.is_empty for _ in range(weight)]
    return st.sampled_from(listed).flatmap(lambda strategy: strategy) if listed else st.nothing()


def _without(schema: Schema, key: str) -> Schema:
    return {name: value for name, value in schema.items() if name != key}
