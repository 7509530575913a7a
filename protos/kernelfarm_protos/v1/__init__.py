"""Version 1 of the protocol. `scripts/stubs` generates the modules from the protos."""
