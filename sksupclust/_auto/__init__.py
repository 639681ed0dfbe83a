"""What AutoClusterer does: cross-validate several estimators, and mix the best."""
