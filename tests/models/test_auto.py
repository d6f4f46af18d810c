from sklearn.utils.estimator_checks import parametrize_with_checks

from gridcomb import AutoClassifier


@parametrize_with_checks([AutoClassifier()])
def test_the_estimator_contract(estimator, check):
    check(estimator)
