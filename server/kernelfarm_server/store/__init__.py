"""The durable state of a farm, and the rules that change it."""
