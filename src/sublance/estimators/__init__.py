"""The published methods as scikit-learn estimators, each a face on the model a sensor uses."""
