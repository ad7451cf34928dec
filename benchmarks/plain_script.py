"""The study that a competent user would write: GLCM, LBP and a CNN, in grouped folds.

Usage: python plain_script.py FOLDER FOLDS.json, where the file lists each fold's test images.
It prints each method's accuracy per image as JSON.
"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from joblib import Parallel, delayed
from PIL import Image
from skimage.feature import graycomatrix, graycoprops, local_binary_pattern
from sklearn.model_selection import GridSearchCV, StratifiedGroupKFold
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from torch import nn

SIDE, STRIDE, TILES = 64, 128, 4
PROPERTIES = ("contrast", "dissimilarity", "homogeneity", "energy", "correlation", "ASM")


def glcm(patch: np.ndarray) -> np.ndarray:
    matrix = graycomatrix(patch, [1], np.arange(4) * np.pi / 4, symmetric=True, normed=True)
    return np.concatenate([graycoprops(matrix, name)[0] for name in PROPERTIES])


def lbp(patch: np.ndarray) -> np.ndarray:
    codes = local_binary_pattern(patch, 8, 1, "nri_uniform").astype(int)
    return np.bincount(codes.ravel(), minlength=59) / codes.size


def svm(x: np.ndarray, y: np.ndarray, groups: np.ndarray, test: np.ndarray) -> np.ndarray:
    scaler = StandardScaler().fit(x)
    grid = {"C": [1, 10, 100, 1000], "gamma": 4.0 ** np.arange(-2, 3) / x.shape[1]}
    search = GridSearchCV(
        SVC(class_weight="balanced"),
        grid,
        scoring="balanced_accuracy",
        cv=StratifiedGroupKFold(3),
        n_jobs=-1,
    )
    return search.fit(scaler.transform(x), y, groups=groups).decision_function(
        scaler.transform(test)
    )


@torch.no_grad()
def start(conv: nn.Conv2d, inputs: torch.Tensor) -> None:
    """The documented start of `printer-cnn`: filters of mean zero, with a set output power."""
    conv.weight -= conv.weight.mean((1, 2, 3), keepdim=True)
    conv.weight *= (0.5 / nn.functional.conv2d(inputs, conv.weight).square().mean()).sqrt()
    conv.bias.zero_()


def cnn(x: np.ndarray, y: np.ndarray, groups: np.ndarray, test: np.ndarray) -> np.ndarray:
    inputs, tests = (torch.tensor((a - x.mean()) / x.std()).float()[:, None] for a in (x, test))
    labels = torch.tensor(y)
    network = nn.Sequential(
        nn.Conv2d(1, 32, 5, padding=2),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Flatten(),
        nn.Linear(32 * (SIDE // 2) ** 2, y.max() + 1),
    )
    start(network[0], inputs[torch.randperm(len(inputs))[:64]])
    optimiser = torch.optim.SGD(network.parameters(), 0.001, 0.9, weight_decay=0.004)
    schedule = torch.optim.lr_scheduler.StepLR(optimiser, 10)
    criterion = nn.CrossEntropyLoss(1 / labels.bincount())
    for _ in range(30):
        for batch in torch.randperm(len(labels)).split(100):
            optimiser.zero_grad()
            criterion(network(inputs[batch]), labels[batch]).backward()
            optimiser.step()
        schedule.step()
    with torch.no_grad():
        return torch.cat([network(batch) for batch in tests.split(100)]).softmax(1).numpy()


def main(folder: Path, folds: list[list[str]]) -> None:
    torch.manual_seed(0)
    table, tiles = pd.read_csv(folder / "manifest.csv"), []
    for path in table["path"]:
        image = np.asarray(Image.open(folder / path).convert("L"))
        grid = np.lib.stride_tricks.sliding_window_view(image, (SIDE, SIDE))[::STRIDE, ::STRIDE]
        tiles += list(grid.reshape(TILES, SIDE, SIDE))
    y, groups = (np.repeat(pd.factorize(table[column])[0], TILES) for column in ("label", "group"))
    methods = {
        "glcm-svm": (svm, np.array(Parallel(-1)(map(delayed(glcm), tiles)))),
        "lbp-svm": (svm, np.array(Parallel(-1)(map(delayed(lbp), tiles)))),
        "printer-cnn:depth=1": (cnn, np.array(tiles)),
    }
    accuracies: dict[str, list[float]] = {name: [] for name in methods}
    for paths in folds:
        test = np.repeat(table["path"].isin(paths).to_numpy(), TILES)
        train = ~test
        for name, (method, x) in methods.items():
            scores = method(x[train], y[train], groups[train], x[test])
            named = scores.reshape(-1, TILES, scores.shape[1]).mean(axis=1).argmax(axis=1)
            accuracies[name].append((named == y[test][::TILES]).mean())
    print(json.dumps({name: np.mean(values) for name, values in accuracies.items()}))


if __name__ == "__main__":
    main(Path(sys.argv[1]), json.loads(Path(sys.argv[2]).read_text()))
