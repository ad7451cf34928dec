"""The one pipeline from handcrafted features to class scores."""
