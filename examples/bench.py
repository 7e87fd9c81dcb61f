"""A test bench: frames of a signal go through a leased chain, and rules judge the features.

    horncell serve &
    python examples/bench.py [HOME]

Each unit under test should give a 1 kHz tone with an amplitude near 1. The script computes no verdict: it
asserts what the chain measured as facts, and asks the cell which units pass, and why the others fail.
"""

import json
import sys
from pathlib import Path

import numpy as np

from horncell.sdk import connect

RATE, SAMPLES, CELL = 16_000, 1024, "bench"
CHAIN = [
    {"id": "quiet", "tool": "signal.iir",
     "args": {"data": "$input.samples", "type": "highpass", "cutoff": 200, "sample_rate": RATE}},
    {"id": "band", "tool": "signal.filter",
     "args": {"data": "$quiet.values", "type": "lowpass", "cutoff": 4000, "sample_rate": RATE}},
    {"id": "spectrum", "tool": "signal.spectral",
     "args": {"data": "$band.values", "sample_rate": RATE, "top_peaks": 2}},
]  # fmt: skip
SPEC = """
limits(frequency, 980, 1020).
limits(amplitude, 0.9, 1.1).
limits(spur, 0, 0.05).

fault(Unit, Feature) :-
    limits(Feature, Low, High),
    metric(Unit, Feature, Value),
    ( Value < Low ; Value > High ).

verdict(Unit, Verdict, Faults) :-
    metric(Unit, frequency, _),
    findall(Feature, fault(Unit, Feature), Faults),
    ( Faults == [] -> Verdict = pass ; Verdict = fail ).
"""


def tone(hertz, amplitude=1.0):
    return amplitude * np.sin(2 * np.pi * hertz * np.arange(SAMPLES) / RATE)


def captures():
    """A frame from each unit, under mains hum and noise."""
    floor = tone(50, 0.3) + np.random.default_rng(0).normal(0, 0.02, SAMPLES)
    units = {
        "good": tone(1000),
        "sharp": tone(1125),
        "weak": tone(1000, 0.5),
        "clipped": tone(1000, 2).clip(-0.85, 0.85),
    }
    return {unit: frame + floor for unit, frame in units.items()}


def main(home=None):
    with connect(home=home, transport="cbor") as gateway:
        gateway.call("logic.constrain", namespace=CELL, prolog=SPEC)
        lease = gateway.call("lease.open", plan=CHAIN, budget=10)["lease_id"]
        frames, facts = captures(), []
        for unit, samples in frames.items():
            main, spur = gateway.call("lease.frame", lease_id=lease, data=samples)["results"]["spectrum"][
                "peaks"
            ]
            features = {"frequency": main["freq"], "amplitude": main["magnitude"], "spur": spur["magnitude"]}
            facts += [
                {"type": "metric", "entity": unit, "metric": k, "value": v} for k, v in features.items()
            ]
        closed = gateway.call("lease.close", lease_id=lease)

        gateway.call("logic.assert", namespace=CELL, facts=facts)
        for row in gateway.call("logic.query", namespace=CELL, prolog="verdict(Unit, Verdict, Faults)")[
            "results"
        ]:
            print(f"{row['Unit']}: {row['Verdict']}", *row["Faults"])
        print(f"{closed['frames']} frames cost {closed['charged']} credits; {closed['returned']} came back.")

        proof = gateway.call("lease.proof", lease_id=lease, frame=0).body | {"data": frames["good"].tolist()}
        Path("good.proof.json").write_text(json.dumps(proof))
        print("`horncell verify good.proof.json` checks the first frame, and runs it again.")


if __name__ == "__main__":
    main(*sys.argv[1:])
