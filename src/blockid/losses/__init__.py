"""Objectives that compare the codes of two views of the same content."""

from blockid.losses.contrastive import alignment, info_nce, nt_xent
from blockid.losses.redundancy import barlow_twins

__all__ = ["alignment", "barlow_twins", "info_nce", "nt_xent"]
