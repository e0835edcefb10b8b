"""Alumina concentration in the pots of a reduction line."""
