"""From folders, manifests and dataset plugins to labelled, grouped pixels."""
