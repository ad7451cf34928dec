"""A linear classifier in closed form, for the pooled features of a network."""

import torch
from torch import Tensor

SHRINKAGE = 0.1
"""The ridge on the covariance within classes, as a share of its mean variance."""
MARGIN = 4.0
"""The mean lead of the best logit on the training samples. Unscaled, a discriminant is so sure
of itself that averaging an image's scores would only count votes."""


def discriminant(features: Tensor, labels: Tensor, classes: int) -> tuple[Tensor, Tensor]:
    """Weights (classes, features) and biases of Fisher's discriminant, with equal priors."""
    features = features.double()
    means = torch.stack([features[labels == label].mean(0) for label in range(classes)])
    within = features - means[labels]
    covariance = within.T @ within / len(features)
    covariance.diagonal().add_(SHRINKAGE * covariance.diagonal().mean() + 1e-6)
    weights = torch.linalg.solve(covariance, means.T).T
    biases = -0.5 * (weights * means).sum(1)
    best, second = (features @ weights.T + biases).topk(2).values.mean(0)
    scale = MARGIN / max(float(best - second), MARGIN)
    return ((weights - weights.mean(0)) * scale).float(), ((biases - biases.mean()) * scale).float()
