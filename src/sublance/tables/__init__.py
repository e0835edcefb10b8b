"""From files and frames to tables, and from tables to events."""
