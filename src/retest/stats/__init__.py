"""Pure functions on arrays. An undefined number is NaN; docs/method.md gives the formulas."""
