"""What `mlflow.pyfunc.load_model` calls for a model's folder."""

from pathlib import Path
from typing import Any

import pandas as pd

from harness.commands.predict import Predictor
from harness.core.errors import InputError, bullets
from harness.store.models import load_card


class PathModel:
    def __init__(self, predictor: Predictor) -> None:
        self.predictor = predictor

    def predict(self, model_input: Any, params: dict[str, Any] | None = None) -> pd.DataFrame:
        """Label paths, given as a list or as a DataFrame's `path` column, in the order given."""
        if isinstance(model_input, pd.DataFrame):
            model_input = model_input.get("path", model_input.iloc[:, 0])
        rows = []
        for path in [model_input] if isinstance(model_input, str | Path) else model_input:
            labelled, refusals = self.predictor.predict([Path(path)])
            if refusals:
                raise InputError(f"The model cannot judge:{bullets(refusals)}")
            rows += labelled
        return pd.DataFrame(rows)


def _load_pyfunc(path: str) -> PathModel:
    """Like any MLflow model, this runs the code that the folder brings."""
    folder = Path(path)
    return PathModel(Predictor(folder, [folder / file for file in load_card(folder).plugin_files]))
