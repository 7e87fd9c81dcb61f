"""Rule packs for cells: reading them, and keeping the cells that installed them up to date."""
