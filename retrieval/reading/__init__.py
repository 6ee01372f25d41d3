"""Reading one thread: choosing its events, and fitting them into a budget."""
