"""What the Causal3DIdent and MPI3D experiments share: settings, training, scoring and tables."""
