"""Soft sensors for metal plants."""
