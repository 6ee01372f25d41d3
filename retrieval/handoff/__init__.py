"""The packet that lets another agent carry a thread on."""
