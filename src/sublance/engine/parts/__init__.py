"""Several ordinary sensors of the same rows, run as one application and saved apart again."""
