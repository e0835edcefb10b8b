"""The users' formulas and conditions: parsed into a tree of terms, and never run as code."""
