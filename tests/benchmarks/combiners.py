"""Each rule's time to fit and to predict, beside pusion and DESlib, and all rules at scale.

    python -m tests.benchmarks.combiners [--samples 10000] [--repeats 5] [--peers DIR]

The profiles are made up: 4 members and 10 classes, with as many samples to fit on as to predict.
Times are the least CPU time of the repeats, on one thread, and include gridcomb's input checks.
Each peer gets its input in the form that it wants, off the clock. The peers are left out unless
they can be imported. Keep them apart from the project:

    pip install --no-deps --target DIR pusion==0.2.0 deslib==0.3.7
    mkdir DIR/torchmetrics
"""

import argparse
import sys
import time
import warnings
from contextlib import suppress
from functools import partial
from importlib.util import find_spec

import numpy as np
from threadpoolctl import threadpool_limits

from gridcomb import combiner, combiner_names
from gridcomb.combiners.evaluate import CrossFit, evaluate
from gridcomb.combiners.table import DEFAULT_RULES
from gridcomb.errors import NotApplicable
from gridcomb.metrics.table import METRICS
from tests.benchmarks.measure import apart, header, peak_megabytes, row
from tests.combiners.samples import noisy_profiles

PLAIN = [name for name in combiner_names("thesis") if not name.startswith("stack-")]
ON_SUPPORTS = {
    "mean": "SimpleAverageCombiner",
    "borda": "BordaCountCombiner",
    "dt-euclidean": "DecisionTemplatesCombiner",
    "dempster-shafer": "DempsterShaferCombiner",
    "gaussian-likelihood": "MaximumLikelihoodCombiner",
    "knn": "KNNCombiner",
    "stack-mlp": "NeuralNetworkCombiner",
}
ON_DECISIONS = {
    "vote": "MicroMajorityVoteCombiner",
    "weighted-vote": "WeightedVotingCombiner",
    "naive-bayes": "NaiveBayesCombiner",
    "bks": "BehaviourKnowledgeSpaceCombiner",
}


def problem(n_samples):
    """Profiles with labels, and new profiles. The members err on 5% to 20% of the samples."""
    profiles, y = noisy_profiles(n_samples, 4, 10, skill=3)
    return profiles, y, noisy_profiles(n_samples, 4, 10, seed=1, skill=3, y=y)[0]


def milliseconds(call, repeats):
    """A slow call is repeated less: for about two seconds."""
    times = []
    while len(times) < repeats and sum(times) < 2000:
        start = time.process_time()
        call()
        times.append(1000 * (time.process_time() - start))
    return min(times)


def pusion_calls(profiles, y, new):
    import pusion

    def run(kind, known, unknown):
        rule = kind()
        if hasattr(rule, "train"):
            rule.train(known, targets)
        return rule.combine(unknown)

    hot = np.eye(profiles.shape[2], dtype=int)
    targets, calls = hot[y], {}
    supports = [one.swapaxes(0, 1).copy() for one in (profiles, new)]
    decisions = [hot[one.argmax(2)] for one in supports]
    for kinds, inputs in (ON_SUPPORTS, supports), (ON_DECISIONS, decisions):
        calls |= {name: partial(run, getattr(pusion, k), *inputs) for name, k in kinds.items()}
    return calls


def deslib_calls(profiles, y, new):
    from deslib.util import aggregation

    votes = new.argmax(2)
    weights = np.tile((profiles.argmax(2) == y[:, None]).mean(0), (len(new), 1))
    return {
        "mean": partial(aggregation.average_rule, new),
        "geometric-mean": partial(aggregation.product_rule, new),
        "median": partial(aggregation.median_rule, new),
        "max": partial(aggregation.maximum_rule, new),
        "min": partial(aggregation.minimum_rule, new),
        "vote": partial(aggregation.majority_voting_rule, votes),
        "weighted-vote": partial(aggregation.weighted_majority_voting_rule, votes, weights),
    }


def print_times(n_samples, repeats):
    profiles, y, new = problem(n_samples)
    sources = {"pusion": pusion_calls, "deslib": deslib_calls}
    peers = {peer: calls(profiles, y, new) for peer, calls in sources.items() if find_spec(peer)}
    columns = ["Rule", "Fit (ms)", "Predict (ms)", *(f"{peer}, both (ms)" for peer in peers)]
    print("|", " | ".join(columns), "|\n|---|" + "---:|" * (len(columns) - 1))
    totals = {}
    for name in combiner_names():
        rule = combiner(name)
        rule.fit(profiles[:200], y[:200]).predict(new[:200])  # loads the compiled loops
        fit = milliseconds(partial(rule.fit, profiles, y), repeats) if rule.rule.trained else 0
        predict = milliseconds(partial(rule.predict, new), repeats)
        totals[name] = fit + predict
        cells = [f"`{name}`", f"{fit:.1f}" if fit else "", f"{predict:.1f}"]
        with warnings.catch_warnings(action="ignore"):
            for calls in peers.values():
                cells.append(f"{milliseconds(calls[name], repeats):.1f}" if name in calls else "")
        print("|", " | ".join(cells), "|", flush=True)
    plain = sum(totals[name] for name in PLAIN) / 1000
    print(f"\nThe {len(PLAIN)} thesis rules that are not stacked: {plain:.2f} s together.")
    thesis = combiner_names("thesis")
    seconds = milliseconds(partial(cell, thesis, profiles, y, new), repeats) / 1000
    print(f"All {len(thesis)} as a grid runs them, calibrated and scored: {seconds:.2f} s.\n")


def cell(names, profiles, y, new):
    """How many of the rules are applicable. The new rows have the same labels."""
    folds, applicable = CrossFit(profiles, y, None, None), 0
    for name in names:
        with suppress(NotApplicable):
            predictions = evaluate(combiner(name), folds, new).test
            for metric in METRICS.values():
                metric.score(predictions, y)
            applicable += 1
    return applicable


def at_scale(names, n_samples, n_members, n_classes):
    y = np.arange(n_samples) % n_classes
    profiles, new = np.empty((2, n_samples, n_members, n_classes), np.float32)
    for seed, start in enumerate(range(0, n_samples, 200)):
        rows = slice(start, start + 200)
        for side, part in enumerate((profiles, new)):
            options = {"seed": 2 * seed + side, "skill": 4, "y": y[rows]}
            part[rows] = noisy_profiles(0, n_members, n_classes, **options)[0]
    with threadpool_limits(1):
        start = time.process_time()
        applicable = cell(names, profiles, y, new)
    return applicable, time.process_time() - start, 2 * profiles.nbytes / 1e6, peak_megabytes()


def print_scale(n_samples):
    header(
        "Rules", "Samples", "Members", "Classes", "Applicable", "Seconds", "Input (MB)", "Peak (MB)"
    )
    for label, names, *size in [
        ("not stacked", PLAIN, 10 * n_samples, 4, 26),
        ("default", DEFAULT_RULES, n_samples // 2, 7, 1000),
        ("all", combiner_names(), n_samples, 5, 1000),
    ]:
        applicable, *figures = apart(at_scale, names, *size)
        sizes = f"{size[0]:,} + {size[0]:,}", *size[1:]
        row(label, *sizes, f"{applicable} of {len(names)}", *(f"{one:.0f}" for one in figures))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--samples", type=int, default=10_000)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--peers", help="the folder that holds pusion and DESlib")
    args = parser.parse_args()
    if args.peers:
        sys.path.append(args.peers)
    print_scale(args.samples)
    print()
    with threadpool_limits(1):
        print_times(args.samples, args.repeats)


if __name__ == "__main__":
    main()
