"""Files and frames in, and tables out."""
