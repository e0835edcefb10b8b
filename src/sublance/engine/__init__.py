"""From raw rows to answers. Nothing here reads a file, a clock or a global random state."""
