"""From events to a sensor, and an honest account of how it did."""
