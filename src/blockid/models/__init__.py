"""Encoders, flows and generative models."""
