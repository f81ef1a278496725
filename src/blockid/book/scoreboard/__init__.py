"""Everything that the two appendices state, with a status computed from checks and records."""
