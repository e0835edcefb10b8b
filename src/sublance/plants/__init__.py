"""The plant applications, each with its simulator."""
