"""Domains and roots."""
