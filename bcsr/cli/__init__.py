"""The `bcsr` command. Each subcommand imports what it needs only when it runs."""

import argparse
import atexit
import importlib
import io
import logging
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

import bcsr
from bcsr.errors import InputError

from . import data, export, images, synth, train, upgrade


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. Returns 0 if all was done, 1 if some inputs failed, 2 for wrong usage."""
    return _run(_parse(argv))


def program() -> NoReturn:
    """Run `main` as the whole process, and spare it the quarter second of taking torch apart."""
    args, code = _parse(None), None

    def leave() -> None:
        if code is not None:
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(code)

    if not args.plugin:  # A plugin may leave files open.
        atexit.register(leave)  # Before torch is imported, so it runs after all other handlers.
    code = _run(args)
    sys.exit(code)


def _parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bcsr", description=(bcsr.__doc__ or "").split("\n")[0])
    parser.add_argument("--version", action="version", version=f"bcsr {bcsr.__version__}")
    parser.set_defaults(plugin=[])
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in images, data, synth, train, export, upgrade:
        module.add_commands(commands)
    return parser.parse_args(argv)


def _run(args: argparse.Namespace) -> int:
    logging.basicConfig(format="bcsr: %(message)s", level=logging.WARNING)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        for plugin in args.plugin:
            _import(plugin)
        return int(args.run(args))
    except BrokenPipeError:  # As in `bcsr read ... | head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (InputError, ImportError, OSError, FloatingPointError) as error:
        print(f"bcsr: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError | ImportError) else 1
    except KeyboardInterrupt:
        return 130


def _import(plugin: str) -> None:
    """Import a module by its name or its .py file."""
    if plugin.endswith(".py"):
        sys.path.insert(0, str(Path(plugin).parent))
        plugin = Path(plugin).stem
    try:
        importlib.import_module(plugin)
    except ModuleNotFoundError as error:
        raise InputError(f"--plugin {plugin}: {error}") from error
