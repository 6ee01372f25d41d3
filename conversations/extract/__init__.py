"""Rules that read to-do lists, promises and periods of work out of events. They do no I/O."""
