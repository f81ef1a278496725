import torch

from blockid.training.optimisers import adam


def test_adam_resumes_from_an_unfused_one_with_another_layout():
    start, gradient = torch.randn(2, 4, 3, 2, 2, generator=torch.Generator().manual_seed(0))

    def step(optimiser, weight):
        weight.grad = torch.empty_like(weight).copy_(gradient * weight.detach())
        optimiser.step()

    theirs = start.contiguous(memory_format=torch.channels_last).requires_grad_()
    unfused = torch.optim.Adam([theirs], 0.1)
    step(unfused, theirs)
    ours = theirs.detach().contiguous().requires_grad_()
    fused = adam([ours], 0.1)
    saved = {"state": {0: {k: v.clone() for k, v in unfused.state[theirs].items()}}}
    fused.load_state_dict(fused.state_dict() | saved)
    step(unfused, theirs)
    step(fused, ours)
    torch.testing.assert_close(ours, theirs)
