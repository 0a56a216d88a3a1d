"""The encoders of an agent's tool calls."""
