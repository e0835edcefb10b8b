"""Sensors as a service: a journal of events, one writer, and the ways in and out."""
