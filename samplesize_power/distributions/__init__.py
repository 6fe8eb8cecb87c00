"""Tails, quantiles and powers of the test statistics."""
