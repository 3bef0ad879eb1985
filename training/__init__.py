"""Training of the networks on synthetic subtitles: `python -m unburn.training`."""
