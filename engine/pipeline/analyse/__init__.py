"""The analyser: from frames to evidence of every line of text. It decides nothing, and changes no pixel."""
