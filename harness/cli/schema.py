"""`harness schema`."""

import json


def schema() -> None:
    """Print the JSON schema of grid files, for an editor."""
    from harness.planning.grid.schema import Grid

    print(json.dumps(Grid.model_json_schema(), indent=2))
