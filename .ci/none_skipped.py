"""Fails unless the tests that need servers, extras or root all ran. Reads a JUnit XML file."""

import sys
from xml.etree import ElementTree

REQUIRED = [
    *(f"tests.clusters.test_{server}" for server in ("slurm", "ssh", "s3")),
    *("tests.clusters", "tests.resilience"),
]

cases = list(ElementTree.parse(sys.argv[1]).iter("testcase"))
faults = set()
for module in REQUIRED:
    # A module that is skipped whole is listed under `name` alone.
    found = [
        case for case in cases if (case.get("classname") or case.attrib["name"]).startswith(module)
    ]
    faults |= {f"skipped: {case.get('name')}" for case in found if case.find("skipped") is not None}
    faults |= set() if found else {f"no test ran in {module}"}
sys.exit("\n".join(sorted(faults)) or None)
