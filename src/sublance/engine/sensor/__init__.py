"""The state machine: readings and lab results in, estimates out."""
