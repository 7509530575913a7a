"""What comes back from a job, as plain frozen objects."""
