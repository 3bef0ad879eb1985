"""What is on a video and what is to become of it. All that decides writes it; all that changes pixels reads it."""
