import inspect

import pytest

import gridcomb
from gridcomb import analysis


@pytest.mark.parametrize("module", [gridcomb, analysis])
def test_public_functions_show_their_signatures(module):
    """Notebooks and editors ask for them, and a type that is imported late must not raise."""
    public = [getattr(module, name) for name in module.__all__]
    methods = [one for kind in public if isinstance(kind, type) for one in vars(kind).values()]
    signatures = [inspect.signature(one) for one in (*public, *methods) if inspect.isfunction(one)]
    assert len(signatures) > 5
