"""The four networks as Monhart (2021) gives them, with none of our changes."""
