"""Encoders and flows."""
