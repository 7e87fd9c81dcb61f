"""Results held in Python: parsed, redacted, kept behind refs and shown as shapes."""
