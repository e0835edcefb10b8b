"""Named values that are made from estimates."""
