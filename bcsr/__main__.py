"""`python -m bcsr`."""

from bcsr.cli import program

program()
