"""What the user writes about a thread: notes, attached text, a title, tags and a star."""
