"""Work on files: checks, the passes through a video, and outputs that appear only when whole."""
