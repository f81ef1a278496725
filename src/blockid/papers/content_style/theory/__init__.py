"""The constructions that this paper's proofs and our counterexamples use."""
