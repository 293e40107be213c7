"""The one compiled loop behind every sampling learner. `algorithms.runner` is its Python face."""
