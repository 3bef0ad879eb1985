"""Taking out the shake of the camera, with no crop."""
