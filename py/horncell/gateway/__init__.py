"""The one front door: every call passes through `gateway.Gateway.call`."""
