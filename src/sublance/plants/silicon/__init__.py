"""Hot-metal silicon of a blast furnace."""
