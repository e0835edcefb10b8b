"""Models: arrays in, arrays out. They know nothing of time, columns or files."""
