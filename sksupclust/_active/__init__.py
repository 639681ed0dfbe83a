"""The active labeler: its answers, their file, its choice of pairs and its prompt."""
