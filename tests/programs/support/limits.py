"""The limits as the source defines them."""

import functools
import re
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[3]
NOT_THE_PRODUCT = ("build", "debian", "tests", "tools")


@functools.cache
def definitions():
    """(file's stem, name): the text of each macro, and the length of each array of a literal length."""
    found = {}
    for folder in REPOSITORY.iterdir():
        for path in [] if folder.name.startswith(NOT_THE_PRODUCT) else folder.rglob("*.[ch]"):
            text = re.sub(r"/\*.*?\*/", "", path.read_text(), flags=re.DOTALL)
            for name, body in re.findall(r"^#define (\w+) +(.+)", text, re.MULTILINE):
                found[path.stem, name] = body
            for name, length in re.findall(r"^ +struct \w+ (\w+)\[(\d+)\];", text, re.MULTILINE):
                found[path.stem, f"{name}[]"] = length
    return found


def locate(reference):
    """Takes NAME, or STEM:NAME."""
    stem, _, name = reference.rpartition(":")
    matches = [key for key in definitions() if key[1] == name and stem in ("", key[0])]
    assert len(matches) == 1, (reference, matches)
    return matches[0]


def limit(reference):
    body = re.sub(r"\(\w+_t\)|U?INT64_C", "", definitions()[locate(reference)])
    return eval(re.sub(r"\b[A-Z]\w+", lambda name: str(limit(name[0])), body), {"__builtins__": {}})
