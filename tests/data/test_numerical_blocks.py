import numpy as np
import pytest
import torch

from blockid.data.numerical import BLOCKS, PROCESSES, LatentProcess


def covariances(name, **options):
    process = LatentProcess(3, 3, PROCESSES[name], np.random.default_rng(0), **options)
    latent, change = process.covariance(), process.change_factor @ process.change_factor.T
    return {"content": latent[:3, :3], "style": latent[3:, 3:], "change": change}


@pytest.mark.parametrize("chosen", BLOCKS)
def test_dependence_in_one_block_keeps_its_draw_and_leaves_the_others_independent(chosen):
    everywhere = covariances("statistical")
    assert not torch.allclose(everywhere[chosen], torch.eye(3))
    for block, found in covariances("statistical", dependent_blocks=[chosen]).items():
        torch.testing.assert_close(found, everywhere[block] if block == chosen else torch.eye(3))


def test_thin_content_stays_independent():
    found = covariances("some-change", last_content_scale=0.1)
    torch.testing.assert_close(found["content"], torch.tensor([1, 1, 0.01]).diag())
    torch.testing.assert_close(found["style"], torch.eye(3))
