"""scikit-learn's own tests of its SVC, run from its installed package with svmserve's in its place.

    python benchmarks/drop_in.py

Only tests that fit an SVC are counted. The command fails if one fails for no known reason.
"""

import sys
from collections import defaultdict

import pytest
import sklearn.svm

import svmserve

MODULES = ("sklearn.svm.tests.test_svm", "sklearn.svm.tests.test_sparse")

PASSED = "passed"
UNEXPLAINED = "UNEXPLAINED"

# The differences that docs/estimator.md states, each with what the error says or a test's name.
REASONS = {
    "another kernel": ("kernel must be 'rbf' or 'linear'",),
    "a private attribute": ("has no attribute '_", "test_tweak_params"),
    "negative weights are refused": ("Negative values in data passed to `sample_weight`",),
    "a dense fit takes sparse rows": ("test_bad_input",),
    "labels follow the scores": ("test_svc_ovr_tie_breaking", "test_svc_invalid_break_ties_param"),
    "probabilities are a softmax, and not deprecated": (
        "test_probability_raises_futurewarning",
        "test_svc_nusvc_probA_probB_deprecated",
    ),
    "a ValueError in other words": (
        "test_negative_sample_weights_mask_all_samples",
        "test_svc_nonfinite_params",
    ),
}


class Swap:
    """A pytest plugin that puts svmserve's SVC in scikit-learn's place, and sorts the outcomes."""

    def __init__(self):
        self.outcomes = defaultdict(list)
        self.has_fitted = False

    def pytest_configure(self):
        sklearn.svm.SVC = svmserve.SVC

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item):
        self.has_fitted = False
        fit = svmserve.SVC.fit

        def noting_fit(svm, X, y, sample_weight=None):
            self.has_fitted = True
            return fit(svm, X, y, sample_weight)

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(svmserve.SVC, "fit", noting_fit)
            try:
                yield
            except (Exception, pytest.fail.Exception) as error:
                self.outcomes[reason(item.originalname, error)].append(item.name)
                raise
        if self.has_fitted:
            self.outcomes[PASSED].append(item.name)


def reason(test, error):
    evidence = f"{test} {error} {error.__context__}"
    for cause, signs in REASONS.items():
        if any(sign in evidence for sign in signs):
            return cause
    return UNEXPLAINED


def main():
    swap = Swap()
    # Without this project's own pytest settings, which make errors of warnings.
    options = ["-c", "/dev/null", "-p", "no:cacheprovider", "-q", "--tb=no", "-rN", *sys.argv[1:]]
    pytest.main([*options, "--disable-warnings", "--pyargs", *MODULES], plugins=[swap])
    print("\n| Outcome | Tests |\n|---|---|")
    for outcome, tests in swap.outcomes.items():
        print(f"| {outcome} | {len(tests)} |")
    for test in swap.outcomes[UNEXPLAINED]:
        print(test)
    return int(bool(swap.outcomes[UNEXPLAINED]) or not swap.outcomes[PASSED])


if __name__ == "__main__":
    sys.exit(main())
