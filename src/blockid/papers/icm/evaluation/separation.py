"""Do ``z_G`` and ``z_T`` stay apart? A measurement of what the ICM paper's Theorem 4 claims."""

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

__all__ = ["grouped_r2"]

FOLDS = 4


def grouped_r2(
    codes: NDArray[np.floating], factors: NDArray[np.floating], groups: NDArray[np.int64]
) -> NDArray[np.float64]:
    """The cross-validated R² of each column of ``factors``, from a cubic fit within each group.

    With mechanisms as groups, this asks whether the codes hold a factor at all, even if every
    mechanism stores it differently. With a single group it asks whether they hold it in one way
    common to all. Rows of a group too small to fit are predicted by the overall mean.
    """
    model = make_pipeline(StandardScaler(), PolynomialFeatures(3), Ridge())
    predicted = np.tile(factors.mean(axis=0), (len(factors), 1))
    for group in np.unique(groups):
        members = groups == group
        if members.sum() >= 10 * FOLDS:
            fitted = cross_val_predict(model, codes[members], factors[members], cv=FOLDS)
            predicted[members] = fitted.reshape(-1, factors.shape[1])
    return np.asarray(r2_score(factors, predicted, multioutput="raw_values"))
