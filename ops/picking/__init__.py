"""`pick`: search as you type in a terminal, and carry on what you find."""
