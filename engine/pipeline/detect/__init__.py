"""Finding lines of text, and their strokes, in one picture."""
