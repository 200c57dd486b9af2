import torch

# The networks here are small, and the test processes already fill the cores.
torch.set_num_threads(1)
