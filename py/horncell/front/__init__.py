"""The transports. Each turns its requests into calls of the gateway."""
