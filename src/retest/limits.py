"""Sizes past which input is refused. docs/limits.md lists them for users."""

MAX_PROTOCOL_BYTES = 2 * 2**20
MAX_NESTING = 16
MAX_RUNS = 20_000
