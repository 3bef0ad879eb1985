"""Generated videos with every piece of text labelled by its kind, to learn which text is speech."""
