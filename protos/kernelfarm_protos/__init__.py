"""The wire format that clients, coordinators and agents share, and its codecs."""
