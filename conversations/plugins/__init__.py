"""Which sources are loaded: the registry of providers, local overrides, and the collectors that are on."""
