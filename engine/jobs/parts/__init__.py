"""A long video in parts, so that a stopped job can go on, and a cluster can share it."""
