"""What projection notes about a thread, so that its work is found later without reading every event."""
