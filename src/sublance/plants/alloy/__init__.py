"""Ladle alloying: historical `yields`, `fit`, the cheapest recipe from `advise`, and `audit`."""

from sublance.plants.alloy.advice import advise_json

__all__ = ["advise_json"]
