"""A linear classifier in closed form, for the pooled features of a network."""

import torch
from torch import Tensor

SHRINKAGE = 0.1
"""The ridge on the covariance within classes, as a share of its mean variance, when there are as
many samples as features. It falls with the square of the samples: devices of one model differ
along directions of little variance, which a fixed ridge would hide."""
MARGIN = 4.0
"""The mean lead of the best logit on the training samples. Unscaled, a discriminant's
softmax is nearly 0 or 1, and averaging an image's scores would only count votes."""
IMAGE_SHARE = 0.75
"""The weight of the covariance of images' means, beside that of single patches. An image is
decided by the mean over its patches, so what varies only within an image matters less."""


def discriminant(features: Tensor, labels: Tensor, images: Tensor) -> tuple[Tensor, Tensor]:
    """Weights (classes, features) and biases of Fisher's discriminant, with equal priors."""
    features = features.double()
    centre, unit = features.mean(0), (features.var(0) + 1e-5).sqrt()
    features = (features - centre) / unit
    means = _means(features, labels)
    within = features - means[labels]
    images = images.unique(return_inverse=True)[1]
    of_images = _means(within, images)[images]
    covariance = torch.lerp(within.T @ within, of_images.T @ of_images, IMAGE_SHARE) / len(features)
    ridge = SHRINKAGE * (features.shape[1] / len(features)) ** 2
    covariance.diagonal().add_(ridge * covariance.diagonal().mean() + 1e-6)
    weights = torch.linalg.solve(covariance, means.T).T
    biases = -0.5 * (weights * means).sum(1)

    best, second = (features @ weights.T + biases).topk(2).values.mean(0)
    scale = MARGIN / max(float(best - second), MARGIN)
    weights = (weights - weights.mean(0)) * scale / unit
    biases = (biases - biases.mean()) * scale - weights @ centre
    return weights.float(), biases.float()


def _means(values: Tensor, owners: Tensor) -> Tensor:
    """The mean row of each owner. Owners count from 0, and each occurs."""
    counts = owners.bincount()
    return (
        values.new_zeros(len(counts), values.shape[1]).index_add_(0, owners, values)
        / counts[:, None]
    )
