"""Which release this is. The package's metadata takes its version from here."""

RELEASE = "0.2.0.dev0"
