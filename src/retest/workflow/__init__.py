"""The steps of a re-test, each joining the packages below it."""
