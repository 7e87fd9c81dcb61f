"""What `math.*`, `signal.*` and `linalg.*` share: reading numbers, running off the loop, and receipts."""
