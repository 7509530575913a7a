"""The Ascend simulator as a back end."""
