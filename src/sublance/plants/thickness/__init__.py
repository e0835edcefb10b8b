"""Thickness."""
