"""The coordinator: it queues jobs, keeps their events and blobs, and hands them to agents."""
