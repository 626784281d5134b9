"""The whole closed loop with the shipped model and 64 UEs, against Sionna's channel alone.

python -m benchmarks.closed_loop
"""

import time

import twin
from benchmarks.channel import sionna_rate

THREADS = 2


def loop_rate(ues: int, duration_s: float, workers: int) -> float:
    """UE-slots a second through `twin.run`, start-up of the workers and statistics included."""
    settings = {"traffic.ues": ues, "drops": workers, "duration_s": duration_s}
    start = time.perf_counter()
    results = twin.run("highway", policies=["cat-moeformer"], overrides=settings, workers=workers)
    return results.summary["ue_slots"] / (time.perf_counter() - start)


def main() -> None:
    loop_rate(4, 0.1, 1)  # Compiles the kernels.
    ours, single, theirs = loop_rate(64, 20, THREADS), loop_rate(100, 10, 1), sionna_rate(THREADS)
    print(f"64 UEs: {ours:,.0f} UE-slots/s, Sionna {theirs:,.0f}/s, ratio {ours / theirs:.1f}")
    long = loop_rate(64, 100, THREADS)
    print(f"With drops of 100 s in place of 20 s: {long:,.0f} UE-slots/s, ratio {long / theirs:.1f}")
    print(f"One drop of 100 UEs on one core: {single:,.0f} UE-slots/s, {single / 1e4:.2f} times real time")


if __name__ == "__main__":
    main()
