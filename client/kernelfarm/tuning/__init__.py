"""Comparing variants, sweeping parameters, and holding results against baselines."""
