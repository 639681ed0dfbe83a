"""Training with skorch. No other part of the package knows skorch."""
