"""The mathematics, on torch tensors, shared by the losses and the public distributions.

Equation numbers refer to A. Malinin, *Uncertainty Estimation in Deep Learning with application
to Spoken Language Assessment* (Cambridge, 2019). Leading axes broadcast throughout.
"""
