"""One module for each of this paper's names in ``blockid run``."""
