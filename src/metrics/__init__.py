"""The metrics that torchmetrics lacks."""
