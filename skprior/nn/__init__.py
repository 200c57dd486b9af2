"""Networks, the heads that read their outputs as distributions, and the losses that train them.

Every tensor here leads with a member axis: ``(members, rows, features)``. A single network has one
member.
"""

from skprior.nn._backbones import MLP, MLPShape
from skprior.nn._cnn import ImageShape, channels_first
from skprior.nn._network import Network
from skprior.nn._stem import Stem

__all__ = ["MLP", "ImageShape", "MLPShape", "Network", "Stem", "channels_first"]
