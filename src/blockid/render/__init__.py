"""Images from latents: the Causal3DIdent scene and a rendered stand-in for MPI3D."""

from blockid.render.causal3dident import render
from blockid.render.mpi3d import render_mpi3d_standin
from blockid.render.shapes import CLASS_NAMES
from blockid.render.user_meshes import meshes_digest

__all__ = ["CLASS_NAMES", "REVISION", "meshes_digest", "render", "render_mpi3d_standin"]

#: Raised whenever a change alters the pixels. Caches of rendered images include it in their keys.
REVISION = 3
