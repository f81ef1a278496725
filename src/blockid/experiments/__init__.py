"""The engine that every paper uses: experiments, tables, claims and their registry."""
