"""From marked tests to the items that run here."""
