import traceback
from typing import Any, Literal

import pytest
from pydantic import BaseModel, Field, field_validator

from harness import InputError
from harness.core.settings_file import load_settings


class Block(BaseModel):
    methods: list[str | dict[str, Any]]
    learning_rate: float = Field(1.0, gt=0)


class Settings(BaseModel):
    tracking_uri: str = "default"
    kind: Literal["k-fold", "hold-out"] = "k-fold"
    balance: bool = True
    order: tuple[str, ...] = ()
    tags: dict[str, str] = {}
    main: Block | None = None
    blocks: list[Block] = []

    @field_validator("tracking_uri")
    @classmethod
    def _known_scheme(cls, value):
        if value.startswith("ftp"):
            raise ValueError(f"{value} is no server")
        return value


CLEAN = """tracking_uri: sqlite:///é.db
kind: hold-out
balance: no
order: [007, no, 1e-3]
tags:
  Case-No: 2012-03-04
blocks:
  - methods: [svm, {cnn: {Depth: [1, 2]}}, {plain: }]
    learning_rate: 1e-3
"""
EXPECTED = Settings(
    tracking_uri="sqlite:///é.db",
    kind="hold-out",
    balance=False,
    order=("007", "no", "1e-3"),
    tags={"Case-No": "2012-03-04"},
    blocks=[
        Block(methods=["svm", {"cnn": {"Depth": ["1", "2"]}}, {"plain": None}], learning_rate=0.001)
    ],
)


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "grid.yaml").write_bytes(text.encode(encoding))
        return load_settings(tmp_path / "grid.yaml", Settings)

    return load


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_scalars_are_what_the_model_says(load, encoding, newline):
    assert load(CLEAN.replace("\n", newline), encoding) == EXPECTED


def test_keys_and_choices_ignore_case_and_separators(load):
    text = CLEAN.replace("tracking_uri", "Tracking URI").replace("learning_rate", "learning-rate")
    assert load(text.replace("hold-out", "HoldOut")) == EXPECTED


def test_no_break_spaces_are_spaces(load):
    assert load(CLEAN.replace(" ", "\xa0")) == EXPECTED


@pytest.mark.parametrize("text", ["", "# nothing\n", "---\n", "kind:\ntags: {a: ~}\nblocks: null"])
def test_empty_means_unset(load, text):
    assert load(text) == Settings()


def test_one_value_stands_for_a_list_and_anchors_merge(load):
    settings = load("main: &m {methods: svm, learning_rate: 2}\nblocks:\n  <<: *m\n  methods: cnn")
    assert settings.main == Block(methods=["svm"], learning_rate=2)
    assert settings.blocks == [Block(methods=["cnn"], learning_rate=2)]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("learning_rate", "lerning_rate", "line 9: unknown key .* Did you mean 'learning_rate'"),
        ("balance", "kind", "line 3: the key 'kind' is already set in line 2"),
        ("balance", "KIND", "line 3: the key 'kind' is already set in line 2"),
        ("rate: 1e-3", "rate: 0,1", "line 9: 'learning_rate' is '0,1': .*number"),
        ("- methods: [svm,", "- #", "line 9: the key 'methods' is missing"),
        ("[svm,", "[[svm],", "line 8: 'methods'"),
        ("[svm,", "[*,", "line 8: .*needs quotes"),
        ("  Case", "\tCase", "line 6: .*not tabs"),
        ("kind: ", "kind: '", "line 2: not valid YAML"),
        ("1e-3]", "1e-3", "line 4: not valid YAML"),
        ("hold-out", '"C:\\data"', "line 2: .*single quotes"),
        (CLEAN, "kind:hold-out", "line 1: expected lines of `key: value`"),
    ],
)
def test_faults_name_file_line_and_cause(load, old, new, message):
    with pytest.raises(InputError, match=rf"grid\.yaml, {message}"):
        load(CLEAN.replace(old, new))


def test_a_legacy_encoding_is_not_guessed(load):
    with pytest.raises(InputError, match="line 1: not UTF-8"):
        load(CLEAN, "cp1252")


@pytest.mark.parametrize(
    "line",
    [
        "tracking_uri: '{}",
        "tracking_uri: {}: x",
        "tracking_uri:{}",
        "{}: x",
        "kind: {}",
        "tracking_uri: {}",
    ],
)
@pytest.mark.parametrize("address", ["ftp://ann:hunter2@host/x", "ftp://host/x?password=hunter2"])
def test_credentials_are_never_echoed(load, line, address):
    with pytest.raises(InputError) as caught:
        load("balance: yes\n" + line.format(address) + "\n")
    assert "hunter2" not in "".join(traceback.format_exception(caught.value))


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i}, ' * 9}]\n" for i in range(12))


@pytest.mark.parametrize("text", [BOMB, "a: &a [*a]", "- " * 5000, "#" * 200_000], ids=range(4))
def test_oversized_files_are_refused(load, text):
    with pytest.raises(InputError, match="past the limit"):
        load(text)
