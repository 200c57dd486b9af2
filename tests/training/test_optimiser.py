"""The optimiser, against torch's AdamW."""

import pytest
import torch

from skprior.training._optimiser import RotatedAdamW


def least_squares(make_optimiser, n_steps, n_inputs=12):
    """Two members fit a linear map from strongly correlated inputs. Gives weights and loss."""
    generator = torch.Generator().manual_seed(0)
    shared, own = (torch.randn(n, 256, generator=generator) for n in (1, n_inputs))
    x = shared + 0.05 * own
    y = torch.randn(2, 3, n_inputs, generator=generator) @ x
    weight = torch.zeros(2, 3, n_inputs, requires_grad=True)
    optimiser = make_optimiser(weight)

    def closure():
        optimiser.zero_grad()
        loss = (weight @ x - y).square().mean()
        loss.backward()
        return loss

    for step in range(n_steps):
        optimiser.param_groups[0]["lr"] = 0.05 * (1 - step / n_steps)
        loss = optimiser.step(closure)
    return weight.detach(), loss.item()


def ours(**group):
    return lambda weight: RotatedAdamW([{"params": [weight], **group}], lr=1.0)


def adamw(weight_decay):
    return lambda weight: torch.optim.AdamW([weight], betas=(0.9, 0.95), weight_decay=weight_decay)


@pytest.mark.parametrize(
    ("rotate", "n_inputs"),
    [(False, 12), (True, 300), (True, 1)],
    ids=["not asked to rotate", "too wide to rotate", "one input"],
)
def test_without_a_rotation_it_is_adamw(rotate, n_inputs):
    weight, _ = least_squares(ours(rotate=rotate, weight_decay=0.3), 30, n_inputs)
    expected, _ = least_squares(adamw(0.3), 30, n_inputs)
    torch.testing.assert_close(weight, expected, atol=1e-5, rtol=1e-4)


def test_rotation_fits_correlated_inputs_far_sooner():
    _, loss = least_squares(ours(rotate=True), 200)
    _, plain_loss = least_squares(adamw(0.0), 200)
    assert loss < plain_loss / 10
