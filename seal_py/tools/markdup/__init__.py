"""Duplicate marking by Picard's rules."""
