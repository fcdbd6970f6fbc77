"""Characters, and decoding a reader's probabilities into text."""
