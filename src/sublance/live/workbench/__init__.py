"""The whole job in a browser: a thin face on the options and functions that the commands use."""
