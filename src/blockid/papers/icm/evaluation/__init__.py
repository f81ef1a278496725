"""Scores of clusters, of shapes, and of accuracy under shift."""
