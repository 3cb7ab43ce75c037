"""The pages on inspecting a model, as written."""

import os
import sys
from pathlib import Path

import peers
from pages import follow, page, python_of


def test_from_a_nan_to_the_line_at_fault(tmp_path):
    peers.jax()
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    follow(page("inspecting.md", "From a NaN to its cause"), tmp_path, os.environ | {"PATH": path})


def test_the_python_functions():
    exec(python_of(page("inspecting.md", "In Python")), {})
