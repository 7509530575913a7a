"""Blobs: where their bytes lie, who may reach them, and when they go."""
