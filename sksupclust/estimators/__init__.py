"""The estimators: a base class, its parts, and one file a method."""
