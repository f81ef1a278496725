"""Spectral clusters of raw images: a first guess at the mechanisms that uses no label."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import eigsh
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.neighbors import kneighbors_graph
from sklearn.preprocessing import normalize

__all__ = ["spectral_clusters"]

COMPONENTS = 50
NEIGHBOURS = 8


def spectral_clusters(images: NDArray[np.floating], clusters: int, seed: int) -> NDArray[np.int64]:
    """Cluster images with pixels in ``[0, 1]`` by the method of Ng, Jordan and Weiss (2001).

    Neighbours are found by cosine distance between the leading principal components of the square
    roots of the pixels. Nothing here removes slant, thickness or any other transformation.
    scikit-learn's ``SpectralClustering`` factorises the graph's Laplacian, which takes far longer
    than the Lanczos iteration used here.
    """
    pixels = np.sqrt(images.reshape(len(images), -1), dtype=np.float32)
    components = PCA(min(COMPONENTS, *pixels.shape), random_state=seed).fit_transform(pixels)
    graph = kneighbors_graph(normalize(components), NEIGHBOURS)
    graph = graph + graph.T
    scale = sparse.diags(np.asarray(graph.sum(axis=1)).ravel() ** -0.5)
    start = np.random.default_rng(seed).standard_normal(len(pixels))
    _, vectors = eigsh(scale @ graph @ scale, clusters, which="LA", v0=start, tol=1e-6)
    found = KMeans(clusters, n_init=5, random_state=seed).fit_predict(normalize(vectors))
    return np.asarray(found, dtype=np.int64)
