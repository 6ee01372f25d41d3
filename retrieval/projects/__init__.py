"""The `projects` verb: which directories are one project, and the corrections that the user makes to that."""
