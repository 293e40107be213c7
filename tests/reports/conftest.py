import pytest
from bellcheck.reports import Budget, tour, write_report
from bellcheck.reports.sections import claims
from bellcheck.theory import verify


@pytest.fixture(scope="session")
def small_tour():
    """The real tour on a small budget. All claims have tests of their own, so two stand for them here."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            claims, "verify", lambda **how: verify(["policy-operator-contraction", "harmonic-step-slow"], **how)
        )
        return tour(Budget(seeds=8, steps=200_000))


@pytest.fixture(scope="session")
def tour_page(small_tour, tmp_path_factory):
    return write_report(small_tour, tmp_path_factory.mktemp("tour"))
