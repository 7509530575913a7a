"""The agent: it builds and runs jobs on the devices of one machine."""
