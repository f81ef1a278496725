"""Batched rotation, cropping and colour distortion, with independent parameters per image.

Uniform draws become a *plan*, one row of parameters per image (:mod:`.plan`), and the plan is
applied to the images. :mod:`.plain` does that with tensor operations on any device. :mod:`.cpu`
and :mod:`.cuda` are fused versions of it, and :mod:`.augmenter` picks one and checks it.
"""
