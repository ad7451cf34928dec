# Where results are mirrored. Every value here is the default, so the file is optional.
# It is read from the working directory. See docs/mlflow.md.

# A database or a server, such as https://mlflow.example.org. MLFLOW_TRACKING_URI wins over it.
tracking_uri: sqlite:///mlflow.db

# Holds one run a configuration. The folds go to a sibling, "harness-folds".
experiment: harness

# Where a new experiment keeps its files: a folder, or an address such as s3://bucket/harness.
# Empty means mlruns/ beside an SQLite file, and the server's own choice with a server.
artifact_location: ""

# Put on each run when its results are delivered, such as {case: "2031-17", lab: north}.
tags: {}
