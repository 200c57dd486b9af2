import pytest
import torch

# The networks here are small, and the test processes already fill the cores.
torch.set_num_threads(1)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Keep an estimator's tests in one process, which then fits its shared models once."""
    for item in items:
        if cls := getattr(item, "callspec", None) and item.callspec.params.get("cls"):
            item.add_marker(pytest.mark.xdist_group(cls.__name__))
