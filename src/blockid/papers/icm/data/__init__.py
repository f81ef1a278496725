"""MNIST, Fashion-MNIST, Sprites and our glyphs."""
