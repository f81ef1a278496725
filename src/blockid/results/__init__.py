"""Run records, their store, the published figures and the comparison between them."""
