"""The mathematics of both papers as code: Darmois maps, counterexamples and proof checks."""
