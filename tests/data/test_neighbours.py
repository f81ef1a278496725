import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist

from blockid.data import neighbours
from blockid.data.causal3dident import sample_latents
from blockid.data.neighbours import Neighbours
from blockid.errors import UserError

CPU = torch.device("cpu")
BACKENDS = [("cpu", False), ("cpu", True), pytest.param("cuda", True, marks=pytest.mark.gpu)]


@pytest.mark.parametrize(("device", "tuned"), BACKENDS)
@pytest.mark.parametrize("n", [14, 20_001])
def test_the_nearest_other_row_of_the_class_is_found(device, tuned, n):
    classes, latents = sample_latents(n)
    rng = np.random.default_rng(0)
    rows = rng.integers(n, size=100)
    # Half the targets lie on their own row, so that the runner-up is due.
    targets = latents[rows] + np.float32(rng.normal(size=(100, 10)) * (np.arange(100) % 2)[:, None])
    distances = cdist(targets, latents)
    distances[classes[rows, None] != classes] = np.inf
    distances[np.arange(100), rows] = np.inf

    index = Neighbours(classes, latents, torch.device(device), tuned)
    assert (index.backend != "plain") == tuned
    found = index.nearest(torch.tensor(rows, device=device), torch.tensor(targets, device=device))
    assert found.tolist() == distances.argmin(axis=1).tolist()


def test_a_wrong_search_is_replaced(monkeypatch):
    monkeypatch.setattr(neighbours, "_search", lambda *args: args[3])
    with pytest.warns(RuntimeWarning, match="plain version"):
        assert Neighbours(*sample_latents(70), CPU).backend == "plain"


def test_a_class_of_one_is_refused():
    with pytest.raises(UserError, match="two images"):
        Neighbours(*sample_latents(13), CPU)
