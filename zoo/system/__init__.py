"""Files, the terminal and the standard streams."""
