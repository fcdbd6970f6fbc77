"""Printing that is safe for a terminal, a log and a program that reads it by lines."""

import errno
import logging
import os
import re
import sys
from contextlib import nullcontext
from typing import Any, TextIO

# Control characters, line breaks, marks that reverse the text, and bytes that are not UTF-8.
_UNSAFE = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def escape(text: object) -> str:
    r"""The text on one line, with a tab as \t, a line break as \n, and so on."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], str(text))


class MessageFormatter(logging.Formatter):
    """Escapes the messages of runs, which name the user's files."""

    def format(self, record: logging.LogRecord) -> str:
        if record.name.startswith("bcsr.runs"):
            return f"bcsr: {escape(record.getMessage())}"
        return f"bcsr: {super().format(record)}"


class Console:
    """Results on stdout, and failures on stderr. There a terminal also gets a progress bar.

    Args:
        pages: how many there are, as far as is known.
    """

    def __init__(self, pages: int) -> None:
        self.failures = 0
        self._pages = pages
        self._bar: Any = None
        self.expect(0)

    def expect(self, more: int) -> None:
        """Count on more pages."""
        self._pages += more
        if self._bar is not None:
            self._bar.total = self._pages
        elif self._pages > 1 and sys.stderr.isatty():
            from tqdm import tqdm

            self._bar = tqdm(total=self._pages, unit="page", leave=False)

    def advance(self) -> None:
        if self._bar is not None:
            self._bar.update()

    def result(self, line: str) -> None:
        try:
            self._print(line, sys.stdout)
        except OSError as error:
            if os.name == "nt" and error.errno == errno.EINVAL:  # Its word for a closed pipe.
                raise BrokenPipeError from error
            raise

    def failure(self, error: Exception) -> None:
        self.failures += 1
        self.note(f"skipped {error}")

    def note(self, message: str) -> None:
        self._print(f"bcsr: {escape(message)}", sys.stderr)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()

    def _print(self, line: str, stream: TextIO) -> None:
        shared = self._bar is not None and stream.isatty()
        with self._bar.external_write_mode() if shared else nullcontext():
            print(line, file=stream, flush=True)
