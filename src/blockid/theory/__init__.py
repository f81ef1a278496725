"""Mathematics that belongs to no one paper: Darmois maps, measures, and what a check is."""
