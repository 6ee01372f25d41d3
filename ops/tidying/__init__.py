"""`tidy`: moves old downloads that no open workstream needs to a quarantine, and back."""
