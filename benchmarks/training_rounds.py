"""How the training benchmarks time a learner, in retest's interpreter and in a peer's alike."""

import json
import os
import pickle
import statistics
import subprocess
import sysconfig
import time
from pathlib import Path

# One rollout of PPO, and past the 100 random steps of the off-policy algorithms.
WARM_UP = {"a2c": 50, "ppo": 2048, "ddpg": 110, "td3": 110, "sac": 110}
ROUND = {"a2c": 200, "ppo": 2048, "ddpg": 20, "td3": 20, "sac": 20}
ROUNDS = 5


def seconds(learn, steps, clock=time.process_time):
    start = clock()
    learn(steps)
    return clock() - start


def microseconds(learners, algorithm, clock=time.process_time):
    """The median time per step of each `learn(steps)` in `learners`, whose rounds alternate."""
    for learn in learners:
        learn(WARM_UP[algorithm])
    steps = ROUND[algorithm]
    rounds = [[seconds(learn, steps, clock) for learn in learners] for _ in range(ROUNDS)]
    return [statistics.median(times) / steps * 1e6 for times in zip(*rounds, strict=True)]


def ask_peer(python, function, *arguments):
    """Call a function of training_peers.py in the peer's interpreter."""
    here = Path(__file__).resolve().parent
    threads = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")
    # retest's own libraries come last, for what the environment needs and the peer lacks.
    fallback = [str(here.parent / "src"), sysconfig.get_path("purelib")]
    done = subprocess.run(
        [python, here / "training_peers.py", function, *fallback],
        input=pickle.dumps(arguments),
        stdout=subprocess.PIPE,
        env=os.environ | threads,
        check=True,
    )
    return json.loads(done.stdout.splitlines()[-1])
