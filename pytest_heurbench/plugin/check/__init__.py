"""The part of ``heurbench check`` that runs inside pytest."""
