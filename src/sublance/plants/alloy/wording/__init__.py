"""Advice, fits, audits and replays in plain sentences, for the terminal and the reports alike."""
