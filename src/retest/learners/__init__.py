"""Strategies that are trained. Importing this package does not import torch; training and loading do."""

from retest.learners.checks import check
from retest.learners.policy import load
from retest.learners.training import Diverged, Trained, train

__all__ = ["Diverged", "Trained", "check", "load", "train"]
