"""Warden: finding injected instructions, and limiting what may follow them."""
