"""Links into the viewer, for programs that know only the id of a session."""
