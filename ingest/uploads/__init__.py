"""Account exports that are dropped into the archive's folder or uploaded in the viewer."""
