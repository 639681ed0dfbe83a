"""The path that stored predictions name. The estimators are in ``_estimators``."""
