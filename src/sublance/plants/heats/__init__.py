"""A simulated ladle furnace, to try a plain sensor on a heat's own tables."""
