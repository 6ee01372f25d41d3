"""A model that says what a test has scripted, in whichever API a harness speaks."""
