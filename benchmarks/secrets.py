"""Measures the scrubber: the secrets that it removes, the ordinary text that it changes, and its speed.

python -m benchmarks.secrets [recall] [tools] [ordinary] [speed] [--show]
"""

import argparse
import sysconfig
import time
import tomllib
from collections import Counter
from pathlib import Path
from pydoc_data.topics import topics

from agentroute_harness.secrets import PLACEHOLDER, Scrubber
from agentroute_harness.secrets.finding.search import find_secrets

from .secret_forms import FROM_TOOLS, labelled_secrets, ordinary_json, secrets_from_tools

LOOK_ALIKES = tomllib.loads(Path(__file__).with_name("secrets_look_alikes.toml").read_text(encoding="utf-8"))
HOSTILE = [
    "password=",
    "password: '",
    "key ",
    "://a:",
    "sk-",
    "eyJ",
    "<password>",
    "curl ",
    '{"token":',
    "\\",
]
HOSTILE += ["-----BEGIN PRIVATE KEY-----", "token: [", "a.", 'name="password" a="b" ', "Cookie: a=b;"]
HOSTILE += [
    "token=a&",
    "password=a(",
    "password:\n- a\n",
    "secret: |\n ",
    "mysql ",
    "a:b@tcp(",
    "password is ",
    "${password:",
    "?token=",
    "a,password\n",
    "[token]\na=b\n",
    'token: ["a", ',
    "password for ",
    " a  password\n",
    "password:\n",
    '"cGFzc3dvcmQgPSBodW50ZXIy",',
]


def is_removed_whole(write, secret):
    """Whether one placeholder stands exactly where `write` put the secret, and nothing else has changed."""
    text = write(secret)
    before, *rest = PLACEHOLDER.split(Scrubber().text(text))
    if len(rest) != 1 or not (text.startswith(before) and text.endswith(rest[0])):
        return False
    # The secret's place is where the text differs from one with another value, quotes apart.
    letter = next(letter for letter in "JKL" if letter not in (secret[0], secret[-1]))
    for other in map(write, (letter, letter + secret[1:-1] + letter)):
        start, end = _shared_start(text, other), _shared_start(text[::-1], other[::-1])
        opening, closing = before[start:], rest[0][: len(rest[0]) - end]
        is_covered = opening == closing and opening in ("", "'", '"', '\\"')
        if is_covered and len(before) >= start and len(rest[0]) >= end:
            return True
    return False


def _shared_start(text, other):
    pairs = enumerate(zip(text, other, strict=False))
    return next((index for index, (one, two) in pairs if one != two), len(other))


def recall(seed, show):
    removed, total = Counter(), Counter()
    for family, write, secret in labelled_secrets(seed, 4000):
        is_removed = is_removed_whole(write, secret)
        total[family] += 1
        removed[family] += is_removed
        if show and not is_removed:
            print(f"  {secret!r} -> {Scrubber().text(write(secret))!r}")
    for family in total:
        print(f"{family:20}{removed[family] / total[family]:8.1%} of {total[family]}")
    print(f"{'all':20}{removed.total() / total.total():8.1%} of {total.total()}")


def tools(seed):
    count, forms = 40, FROM_TOOLS["secrets"]
    examples = secrets_from_tools(seed, count)
    missed = Counter(form for form, write, secret in examples if not is_removed_whole(write, secret))
    print(f"tools: {1 - missed.total() / (count * len(forms)):.1%} removed, in {len(forms)} forms")
    for form, times in missed.items():
        print(f"  {times} of {count} missed: {form!r}")
    from_agents = LOOK_ALIKES["unchanged"] + LOOK_ALIKES["changed"]
    for corpus, texts in (("tools", FROM_TOOLS["ordinary"]), ("coding and support", from_agents)):
        changed = [text for text in texts if find_secrets(text)]
        print(f"{corpus}: {len(changed)} of {len(texts)} ordinary texts changed")
        for text in changed:
            print(f"  {Scrubber().text(text)!r}")


def standard_library():
    """Each module's path and source, without the library's own tests, which are full of passwords."""
    root = Path(sysconfig.get_path("stdlib"))
    for path in sorted(root.rglob("*.py")):
        if {"site-packages", "test", "tests", "idle_test"}.isdisjoint(path.relative_to(root).parts):
            yield str(path.relative_to(root)), path.read_text(errors="replace")


def ordinary(seed):
    corpora = {
        "JSON": list(enumerate(ordinary_json(seed, 5000))),
        "prose": list(topics.items()),
        "standard library": list(standard_library()),
    }
    for corpus, texts in corpora.items():
        finds = [(name, text, found) for name, text in texts for found in find_secrets(text)]
        size = sum(len(text) for _, text in texts)
        print(f"{corpus}: {len(finds)} found in {len(texts)} texts of {size:,} characters in all")
        for name, text, found in finds[:40]:
            print(f"  {name}: {text[max(found.start - 40, 0) : found.end][:120]!r}")


def speed(seed):
    samples = {
        "prose": "\n".join(topics.values()),
        "JSON": ",".join(ordinary_json(seed, 5000)),
        "source": "\n".join(text for _, text in standard_library()),
    }
    for name, sample in samples.items():
        pieces = [sample[start : start + 1000] for start in range(0, 400_000, 1000)]
        copies = [sample] * max(15_000_000 // len(sample), 1)
        large = f"[{','.join(copies)}]" if name == "JSON" else ("".join(copies) + sample)[:15_000_000]
        each = _seconds(pieces) / len(pieces)
        print(f"{name:8} 1 KB: {each * 1e6:5.0f} µs    15 MB: {_seconds([large]):5.2f} s")
    for unit in HOSTILE:
        small, large = (_seconds([unit * (size // len(unit))]) for size in (50_000, 200_000))
        print(f"{unit!r:32} 50 KB: {small:5.2f} s    200 KB: {large:5.2f} s")


def _seconds(texts):
    Scrubber().text("Warm up: password = hunter2, " + "a" * 30)
    start = time.process_time()
    for text in texts:
        Scrubber().text(text)
    return time.process_time() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["recall", "tools", "ordinary", "speed"])
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--show", action="store_true", help="print each secret that is not removed whole")
    options = parser.parse_args()
    if "recall" in options.parts:
        recall(options.seed, options.show)
    if "tools" in options.parts:
        tools(options.seed)
    if "ordinary" in options.parts:
        ordinary(options.seed)
    if "speed" in options.parts:
        speed(options.seed)


if __name__ == "__main__":
    main()
