"""The reports on a fit, an audit and a replay."""
