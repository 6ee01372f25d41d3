"""Which machine each thread came from."""
