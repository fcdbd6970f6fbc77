"""The outlines of text, as numpy arrays."""
