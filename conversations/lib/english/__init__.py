"""Rules that read English: what a text is about, what it promises, and by when. They do no I/O."""
