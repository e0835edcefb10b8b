"""What Python programs call: fit a sensor, compare methods, or fit a whole line."""
