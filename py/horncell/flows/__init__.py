"""Plans of several calls: checked before they run, resumable after, and saved as skills."""
