"""Where results are mirrored: `mlflow.yaml` and the environment. Never imports MLflow."""

import os
import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

from pydantic import BaseModel, ConfigDict, Field, PrivateAttr

from harness.core.errors import InputError
from harness.core.settings_file import load_settings
from harness.tracking.text import MAX_VALUE, safe_key

FILE = Path("mlflow.yaml")
VARIABLE = "MLFLOW_TRACKING_URI"
QUIET = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_DISABLE_AGENT_HINT": "1",
    "MLFLOW_MODEL_CATALOG_URI": "",
    # The address that MLflow would print after each run includes its credentials.
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
}
"""Defaults for MLflow's own variables, so that it sends no telemetry and prints nothing."""
_USER_INFO = re.compile(r"(?<=://)\S*@")


class Tracking(BaseModel):
    """The settings of `mlflow.yaml`. Relative paths start where the object was made."""

    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)

    tracking_uri: str = Field(default="sqlite:///mlflow.db", repr=False)
    """A database or a server. It may hold credentials: print `shown` instead."""
    experiment: str = Field(default="harness", min_length=1, max_length=200)
    artifact_location: str = Field(default="", repr=False)
    tags: dict[str, str] = {}
    _folder: Path = PrivateAttr(default_factory=Path.cwd)

    @property
    def shown(self) -> str:
        """The address without credentials, which may also be in its query."""
        if self.tracking_uri.startswith("sqlite"):
            return self.tracking_uri.partition("?")[0]
        return _USER_INFO.sub("", self.tracking_uri.partition("?")[0])

    @property
    def folder(self) -> Path:
        return self._folder

    @property
    def folds_experiment(self) -> str:
        return f"{self.experiment}-folds"

    @property
    def is_database(self) -> bool:
        return self.tracking_uri.startswith(("sqlite", "postgres", "mysql", "mssql"))

    @property
    def database(self) -> Path | None:
        """The file, when the address is a plain SQLite one."""
        plain = re.fullmatch(r"sqlite:///([^?]+)", self.tracking_uri)
        return self._folder / unquote(plain[1]) if plain else None

    @property
    def artifacts(self) -> str | None:
        """`artifact_location` as an address."""
        if not self.artifact_location or re.match(r"[\w+.-]{2,}:/", self.artifact_location):
            return self.artifact_location or None
        return (self._folder / Path(self.artifact_location).expanduser()).as_uri()

    @property
    def mlruns(self) -> Path | None:
        """The default place for artifacts, beside an SQLite file."""
        return self.database.parent / "mlruns" if self.database else None

    def redact(self, text: str) -> str:
        """A library's message, without the credentials of this or any other address."""
        address, _, query = self.tracking_uri.partition("?")
        secrets = re.findall(r"(?i)(?:pass|pwd|token|secret|key|sig|odbc)\w*=([^&]+)", query)
        for info in _USER_INFO.findall(address):
            user, _, password = info[:-1].partition(":")
            secrets.append(password or user)
        text = _USER_INFO.sub("", text)
        for secret in filter(None, secrets):
            text = text.replace(secret, "***").replace(unquote(secret), "***")
        return text


def local_folder(address: str) -> Path | None:
    """The folder that an artifact address names, if it is on this machine."""
    if address.startswith("file:"):
        return Path(unquote(urlsplit(address).path))
    return Path(address) if Path(address).is_absolute() else None


def load_tracking() -> Tracking:
    """The settings of the working directory, checked."""
    tracking = load_settings(FILE, Tracking) if FILE.exists() else Tracking()
    source = f"{FILE}: tracking_uri"
    if address := os.environ.get(VARIABLE, "").strip():
        tracking, source = tracking.model_copy(update={"tracking_uri": address}), VARIABLE
    if fault := _fault(tracking.tracking_uri):
        raise InputError(f"{source} {fault}")
    for key, value in tracking.tags.items():
        if key != safe_key(key) or key.startswith("harness.") or len(value) > MAX_VALUE:
            raise InputError(
                f"{FILE}: MLflow cannot take the tag '{key}'. Name it with letters, digits, "
                f"spaces and _ . - only, not starting with 'harness.', and keep its value under "
                f"{MAX_VALUE:,} characters."
            )
    return tracking


def _fault(address: str) -> str | None:
    """What is wrong with an address, without quoting it."""
    remedy = "Give a database, such as sqlite:///mlflow.db, or a server, such as http://host:5000."
    if address == "databricks" or address.startswith("arn:"):
        return None
    if address.lower().startswith("file:") or "://" not in address:
        return f"names a folder, and MLflow refuses a file store. {remedy}"
    if address.startswith("sqlite"):
        lasting = re.match(r"sqlite[+\w]*:///.", address) and ":memory:" not in address
        return None if lasting else f"names no SQLite file. {remedy}"
    if re.search(r"\s|://.*[/?#].*@", address):
        return (
            "has a space, or one of / ? # before an @. Percent-encode such characters in the "
            "credentials (/ is %2F), and an @ after the host (%40)."
        )
    return None
