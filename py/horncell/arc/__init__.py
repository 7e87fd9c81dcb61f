"""ARC-AGI-3: the upstream that runs games, what an agent perceives of them, and replays."""
