"""`upgrade`: moves this installation to the newest release tag."""
