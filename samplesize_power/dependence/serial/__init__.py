"""The estimator of serial dependence."""
