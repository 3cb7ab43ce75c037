"""Mutated files give a result or an error with a position, and never another exception."""

import os
import random
import re
from pathlib import Path

import pytest

import passctl

ROOT = Path(__file__).parents[2]
ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "1500"))
ODDITIES = [
    "",
    "0",
    "-1",
    "99999999999999999999",
    "?",
    "*",
    "[]",
    "{}",
    "()",
    '"',
    "%",
    "#",
    "!",
    "^",
    "@",
    "é",
    "\n",
    "1.5",
    "i1",
    "true",
    "f32",
]


def mutated(text, rng):
    tokens = re.findall(r"[%@#!^]?[A-Za-z_][\w.]*|%?\d+|\s+|.", text)
    for _ in range(rng.choice([1, 1, 2, 3])):
        at = rng.randrange(len(tokens))
        alike = [
            token
            for token in tokens
            if token[:1].isdigit() == tokens[at][:1].isdigit()
            and token[:1].isalpha() == tokens[at][:1].isalpha()
        ]
        tokens[at] = rng.choice(
            [rng.choice(ODDITIES), rng.choice(alike), rng.choice(alike), tokens[at] * 2, ""]
        )
    return "".join(tokens)


def survives(action, text):
    try:
        action()
    except passctl.Error as error:
        assert error.position and not error.__cause__, f"{error}\n{text}"
    except Exception as error:
        pytest.fail(f"{error!r}\n{text}")


def test_modules():
    files = sorted([*ROOT.glob("tests/**/*.mlir"), *ROOT.glob("examples/**/*.mlir")])
    parts = [
        re.sub(r"(?m)^\s*//.*\n", "", part)
        for path in files
        for part in path.read_text().split("// -----")
    ]
    samples = [
        each
        for part in parts
        for each in re.split(r"(?m)^(?=func.func @)", part)
        if 20 < len(each) < 4000
    ]
    rng = random.Random(0)
    for _ in range(ROUNDS):
        text = mutated(rng.choice(samples), rng)
        survives(lambda text=text: str(passctl.parse(text, allow_unregistered=True)), text)


def test_pipelines(write):
    sample = """description = "all of it"
input = ["a.mlir"]
plugins = ["mhlo"]
check = { seed = 1, tolerance = 0.5, inputs = "x.npz" }
passes = [{ name = "inline", max-growth = 5 }, { repeat = ["cse", { name = "canonicalize", disable-patterns = ["fold"] }], max = 2 }]
"""
    rng = random.Random(0)
    for _ in range(ROUNDS // 3):
        path = write("p.toml", text := mutated(sample, rng))
        survives(lambda path=path: passctl.Pipeline.load(path), text)
