"""This paper's names in ``blockid run``, and the settings and shifts that they share."""
