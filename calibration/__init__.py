"""INT8: activation ranges from real frames, and the check of their accuracy."""
