"""Types, plans and the guide. The searches are in `pl/`; this package feeds them."""
