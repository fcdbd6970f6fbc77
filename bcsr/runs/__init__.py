"""Runs over many files: finding inputs, the journal, outputs, and sharing among processes."""
