"""docs/combiners.md says what the code does."""

import re
from ast import literal_eval
from collections import defaultdict
from pathlib import Path

import numpy as np

from gridcomb import combiner
from gridcomb.combiners import table
from gridcomb.combiners.diversity import MEASURES
from tests.combiners.samples import NAMES, noisy_profiles

PAGE = (Path(__file__).parents[2] / "docs" / "combiners.md").read_text(encoding="utf-8")
ROWS = [line[2:-2].split(" | ") for line in PAGE.splitlines() if line.startswith("| ")]


def test_each_rule_has_one_row_with_its_kind_options_source_and_form():
    rows = [row for row in ROWS if row[1] in ("fixed", "trained")]
    assert sorted(row[0].strip("`") for row in rows) == sorted(table.rules_of("all"))
    for name, kind, formula, source, form in rows:
        rule = table.RULES[name.strip("`")]
        options = {key: literal_eval(text) for key, text in re.findall(r"`(\w+)=(.+?)`", formula)}
        assert options == dict(rule.options), name
        assert (kind == "trained", "§" in source) == (rule.trained, rule.thesis), name
        assert form in ("standard", "reconstructed"), name


def test_the_measures_that_decide_alike_are_those_listed():
    def alike(profiles, y):
        groups = defaultdict(set)
        for name in NAMES:
            if name.startswith("dt-"):
                groups[combiner(name).fit(profiles, y).predict(profiles).tobytes()].add(name)
        return {frozenset(group) for group in groups.values() if len(group) > 1}

    def listed(when):
        return {frozenset(re.findall("`(.+?)`", row[1])) for row in ROWS if row[0] == when}

    profiles, y = noisy_profiles(3000, skill=1.5)
    always, summing = listed("always"), listed("rows sum to 1")
    assert alike(profiles * np.random.default_rng(0).uniform(0.2, 1, profiles.shape), y) == always
    assert alike(profiles, y) == summing | {g for g in always if not any(g < s for s in summing)}


def test_every_diversity_measure_has_a_row():
    named = {row[0].strip("`") for row in ROWS}
    assert named >= set(MEASURES)


def test_the_examples_run(monkeypatch):
    monkeypatch.setattr(table, "RULES", dict(table.RULES))
    scope = {}
    for example in re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL):
        exec(example, scope)
    assert "by-recall" in table.RULES
