"""What `mlflow.pyfunc.load_model` calls for a model's folder."""

from pathlib import Path
from typing import Any

import pandas as pd

from harness.commands.casework.model import SavedModel
from harness.commands.casework.predict import predict
from harness.store.models import load_card


class PathModel:
    def __init__(self, model: SavedModel) -> None:
        self.model = model

    def predict(self, model_input: Any, params: dict[str, Any] | None = None) -> pd.DataFrame:
        """Judge paths, given as a list or as a DataFrame's `path` column, in the order given."""
        if isinstance(model_input, pd.DataFrame):
            model_input = model_input.get("path", model_input.iloc[:, 0])
        paths = [model_input] if isinstance(model_input, str | Path) else model_input
        answers = [answer for path in paths for answer in predict(self.model, [Path(path)])]
        return pd.DataFrame([answer.row(self.model.card.ordered) for answer in answers])


def _load_pyfunc(path: str) -> PathModel:
    """Like any MLflow model, this runs the code that the folder brings."""
    folder = Path(path)
    return PathModel(SavedModel(folder, [folder / file for file in load_card(folder).plugin_files]))
