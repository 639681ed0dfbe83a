"""The record model: candidates, comparisons, the pretrained networks, and labels."""
