"""What every layer uses: errors, messages, files, and the stored format."""
