"""Usage: none_skipped.py JUNIT_XML MODULE...

Fails unless each module or package had tests, and none of them was skipped.
"""

import sys
from xml.etree import ElementTree

cases = list(ElementTree.parse(sys.argv[1]).iter("testcase"))
faults = set()
for module in sys.argv[2:]:
    # A module that is skipped whole is listed under `name` alone.
    found = [
        case for case in cases if (case.get("classname") or case.attrib["name"]).startswith(module)
    ]
    faults |= {f"skipped: {case.get('name')}" for case in found if case.find("skipped") is not None}
    faults |= set() if found else {f"no test ran in {module}"}
sys.exit("\n".join(sorted(faults)) or None)
