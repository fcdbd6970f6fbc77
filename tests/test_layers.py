"""Imports run one way, and the light layers need no torch."""

import ast
import subprocess
import sys

import pytest

# Top down. A package imports only from those in later rows.
LAYERS = [
    "cli",
    "runs engine export",
    "evaluation quantising",
    "inference",
    "formats data modeling",
    "config layers",
    "structures networks",
    "imaging",
    "curves text",
    "files",
    "errors",
]
LIGHT = ["cli", "runs", "inference", "formats", "networks", "imaging", "curves", "text"]
HEAVY = ["torch", "detectron2", "scipy", "matplotlib", "wordfreq", "onnx", "lmdb", "rapidfuzz"]
RANKS = {name: rank for rank, row in enumerate(LAYERS) for name in row.split()}


def imported_packages(path):
    """Of bcsr, at any depth of a module, but for type checking."""
    nodes = [ast.parse(path.read_text("utf-8"))]
    while nodes:
        node = nodes.pop()
        if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
            continue
        nodes += ast.iter_child_nodes(node)
        names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        if isinstance(node, ast.ImportFrom) and not node.level:
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        yield from (name.split(".")[1] for name in names if name.startswith("bcsr."))


@pytest.mark.parametrize("package", RANKS)
def test_imports_run_down(root, package):
    files = [*(root / "bcsr" / package).rglob("*.py"), *(root / "bcsr").glob(f"{package}.py")]
    upward = [
        (file.name, other)
        for file in files
        for other in imported_packages(file)
        if other != package and RANKS.get(other, len(LAYERS)) <= RANKS[package]
    ]
    assert files and not upward


def test_the_light_layers_work_without_torch(root):
    code = f"""
import importlib, pkgutil, sys
sys.modules.update(dict.fromkeys({HEAVY}))
import bcsr
for name in {LIGHT}:
    package = importlib.import_module("bcsr." + name)
    for module in pkgutil.walk_packages(package.__path__, package.__name__ + "."):
        importlib.import_module(module.name)
print(bcsr.load(device="cpu").restore("demo/harbour.jpg")[0].text)
"""
    done = subprocess.run([sys.executable, "-c", code], cwd=root, capture_output=True, text=True)
    assert "HARBOUR" in done.stdout, done.stderr
