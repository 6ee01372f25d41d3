"""`serve`: the web server, the file watcher and the task consumers."""
