"""Search by meaning: the models, their vectors, and the pass that makes them."""
