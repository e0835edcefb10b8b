"""Links to what a plant already has: its database, its lab's folder, its broker and its PLCs."""
