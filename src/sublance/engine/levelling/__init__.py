"""The stages of a finishing mill that watch its instruments and bars, and steer by the outcomes."""
