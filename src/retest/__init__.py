"""Re-test published trading-AI claims. The steps are functions in `retest.api`."""
