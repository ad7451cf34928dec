"""What the two methods on pretrained networks share."""
