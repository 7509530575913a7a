"""The limits that every farm enforces, so that a client can refuse early what would be refused."""

MAX_BLOB_BYTES = 8 << 30
MAX_JOB_BYTES = 32 << 30
"""All the blobs that a job names, with its outputs and workspaces."""
MAX_JOB_BLOBS = 20_000
MAX_SPEC_BYTES = 4 << 20
MAX_CALLS = 256
MAX_TIMEOUT_S = 24 * 3600
MAX_PRIORITY = 1000
MAX_MESSAGE_BYTES = 16 << 20
MAX_TEXT_BYTES = 16 << 20
"""What an attempt may print. The rest is dropped, with a note."""
DEFAULT_TIMEOUT_S = 120.0
