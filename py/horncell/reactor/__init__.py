"""Rules served as HTTP endpoints."""
