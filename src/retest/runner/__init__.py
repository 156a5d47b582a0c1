"""From a registered plan to evidence."""
