"""Heads read a network's raw outputs as the parameters of a distribution."""

from skprior.nn.heads._base import Head, RegressionHead, Widening, in_domain_logit
from skprior.nn.heads._categorical import CategoricalHead
from skprior.nn.heads._dirichlet import DirichletHead, DirichletOutput
from skprior.nn.heads._gaussian_mixture import GaussianMixtureHead, Mixture
from skprior.nn.heads._niw import NIWHead
from skprior.nn.heads._students import ClassStudentHead, MixtureStudentHead, StudentHead

__all__ = [
    "CategoricalHead",
    "ClassStudentHead",
    "DirichletHead",
    "DirichletOutput",
    "GaussianMixtureHead",
    "Head",
    "Mixture",
    "MixtureStudentHead",
    "NIWHead",
    "RegressionHead",
    "StudentHead",
    "Widening",
    "in_domain_logit",
]
