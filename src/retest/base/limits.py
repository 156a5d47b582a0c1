"""Sizes past which input is refused. docs/limits.md lists them for users."""

MAX_PROTOCOL_BYTES = 2 * 2**20
MAX_NESTING = 16
MAX_RUNS = 20_000
MAX_RUN_BYTES = 256 * 2**20
MAX_CLAIMS = 500
MAX_READINGS = 1_000

# Resamples × periods of one bootstrap, whose draws are kept in memory at up to 16 bytes each.
MAX_RESAMPLED_PERIODS = 100_000_000
MAX_TABLE_BYTES = 512 * 2**20
MAX_TABLE_ROWS = 5_000_000
MAX_TABLE_COLUMNS = 20_000
MAX_TABLE_CELLS = 40_000_000
MAX_PRINTED_CELLS = 50_000
MAX_TEMPLATE_BYTES = 2**20
MAX_RENDERED_CHARACTERS = 50 * 2**20

# Steps × assets × window × hidden units of one REINFORCE episode, whose gradient needs about 40 bytes each.
MAX_EPISODE_ACTIVATIONS = 50_000_000
MAX_TUNING_TRIALS = 10_000

# Days × assets of one market, of which the engine keeps about a dozen arrays.
MAX_MARKET_CELLS = 20_000_000
# Days × assets × features, at 12 bytes each.
MAX_FEATURE_CELLS = 150_000_000
MAX_OBSERVATION_SIZE = 1_000_000
MAX_TEMPLATE_STEPS = 1_000_000

# The folder of an outside program, which is copied for each seed and sent to each worker.
MAX_PROGRAM_BYTES = 256 * 2**20
MAX_PROGRAM_FILES = 20_000
