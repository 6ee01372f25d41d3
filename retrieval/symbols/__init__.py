"""The functions, classes and types that a repository defines, and the threads that wrote them."""
