"""A rolling stand: the check of its instruments against each other, and its thickness filter."""
