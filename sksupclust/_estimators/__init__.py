"""The supervised estimators: each is its parameters and the making of its scorer."""
