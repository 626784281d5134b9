"""The whole closed loop with the shipped model and 64 UEs, against Sionna's channel alone.

python -m benchmarks.closed_loop
"""

import time

import twin
from benchmarks.channel import against_sionna, sionna_rates

THREADS = 2


def loop_rate(ues: int, duration_s: float, workers: int) -> float:
    """UE-slots a second through `twin.run`, start-up of the workers and statistics included."""
    settings = {"traffic.ues": ues, "drops": workers, "duration_s": duration_s}
    start = time.perf_counter()
    results = twin.run("highway", policies=["cat-moeformer"], overrides=settings, workers=workers)
    return results.summary["ue_slots"] / (time.perf_counter() - start)


def main() -> None:
    loop_rate(4, 0.1, 1)  # Compiles the kernels.
    ours, single, theirs = loop_rate(64, 20, THREADS), loop_rate(100, 10, 1), sionna_rates(THREADS)
    print("UE-slots of 64 UEs:", against_sionna(ours, theirs))
    print("With drops of 100 s in place of 20 s:", against_sionna(loop_rate(64, 100, THREADS), theirs))
    print(f"One drop of 100 UEs on one core: {single:,.0f} UE-slots/s, {single / 1e4:.2f} times real time")


if __name__ == "__main__":
    main()
