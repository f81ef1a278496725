"""Scores of a clustering against class labels."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import KMeans
from sklearn.metrics import normalized_mutual_info_score
from sklearn.metrics.cluster import contingency_matrix

__all__ = ["cluster_scores", "clusters_in_use", "pixel_kmeans"]


def cluster_scores(clusters: ArrayLike, labels: ArrayLike) -> dict[str, float]:
    """Purity, matched accuracy and normalised mutual information.

    *Purity* is the share of images in their cluster's commonest class, so splitting a class costs
    nothing. *Matched accuracy* pairs each class with one cluster at most, so splitting does cost.

    >>> scores = cluster_scores([0, 1, 2, 2], [0, 0, 1, 1])
    >>> scores["purity"], scores["matched_accuracy"]
    (1.0, 0.75)
    """
    counts = contingency_matrix(labels, clusters)
    matched = counts[linear_sum_assignment(counts, maximize=True)]
    return {
        "purity": float(counts.max(axis=0).sum() / counts.sum()),
        "matched_accuracy": float(matched.sum() / counts.sum()),
        "nmi": float(normalized_mutual_info_score(labels, clusters)),
    }


def clusters_in_use(clusters: NDArray[np.int64], mechanisms: int) -> int:
    """How many clusters hold at least a tenth of an equal share of the images."""
    return int((np.bincount(clusters) >= 0.1 * len(clusters) / mechanisms).sum())


def pixel_kmeans(
    train: NDArray[np.uint8], test: NDArray[np.uint8], clusters: int, seed: int
) -> NDArray[np.int64]:
    """The baseline: k-means fitted to the pixels of ``train`` and applied to ``test``."""
    model = KMeans(clusters, n_init=3, random_state=seed)
    model.fit(train.reshape(len(train), -1).astype(np.float32))
    chunks = np.array_split(test.reshape(len(test), -1), -(-len(test) // 2000))
    return np.concatenate([model.predict(c.astype(np.float32)) for c in chunks], dtype=np.int64)
