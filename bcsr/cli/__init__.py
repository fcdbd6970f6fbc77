"""The `bcsr` command. Each subcommand imports what it needs only when it runs."""

import argparse
import io
import logging
import os
import sys
import warnings
from collections.abc import Sequence
from typing import NoReturn

import bcsr
from bcsr.errors import NEEDS_TORCH, InputError
from bcsr.plugins import import_plugin

from . import data, export, images, synth, train, upgrade
from .printing import MessageFormatter, escape

# The packages that reading and restoring do without, and that come with the training install.
_TRAINING = {
    *("torch", "torchvision", "detectron2", "fvcore", "timm", "onnx", "onnxscript", "tensorboard"),
    *("scipy", "matplotlib", "lmdb", "pycocotools", "wordfreq", "tabulate", "filelock", "yaml"),
}


def program() -> NoReturn:
    """Run `main` as the whole process, whose streams and warnings are then bcsr's to set up."""
    handler = logging.StreamHandler()
    handler.setFormatter(MessageFormatter())
    logging.basicConfig(handlers=[handler], level=logging.WARNING)
    warnings.filterwarnings("ignore", module="PIL")  # An image that fails is named anyway.
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Windows would write a file or a pipe in a code page that lacks most accents.
        chosen = sys.stdout.isatty() or "PYTHONIOENCODING" in os.environ
        sys.stdout.reconfigure(encoding=None if chosen else "utf-8", errors="backslashreplace")
    sys.exit(main())


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. Returns 0 if all was done, 1 if some inputs failed, 2 for wrong usage."""
    args = _parse(argv)
    try:
        for plugin in args.plugin:
            _import(plugin)
        return int(args.run(args))
    except BrokenPipeError:  # As in `bcsr read ... | head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (InputError, ImportError, OSError, FloatingPointError) as error:
        message = f"{error}. {NEEDS_TORCH}" if _needs_torch(error) else str(error)
        print("bcsr:", "\n".join(map(escape, message.split("\n"))), file=sys.stderr)
        return 2 if isinstance(error, InputError | ImportError) else 1
    except KeyboardInterrupt:
        return 130


def _parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bcsr", description=(bcsr.__doc__ or "").split("\n")[0])
    parser.add_argument("--version", action="version", version=f"bcsr {bcsr.__version__}")
    parser.set_defaults(plugin=[])
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in images, data, synth, train, export, upgrade:
        module.add_commands(commands)
    return parser.parse_args(argv)


def _needs_torch(error: Exception) -> bool:
    return isinstance(error, ModuleNotFoundError) and str(error.name).split(".")[0] in _TRAINING


def _import(plugin: str) -> None:
    try:
        import_plugin(plugin)
    except ModuleNotFoundError as error:
        if _needs_torch(error):
            raise
        raise InputError(f"--plugin {plugin}: {error}") from error
