"""The tour's measurements against the theory that it draws beside them, and its page in a browser."""

import csv
import json
import os
import re
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
PROBE = """<iframe src="{page}" style="width: {width}px; height: 800px; border: 0"></iframe><pre></pre><script>
onload = () => {{
  const page = frames[0].document, all = query => [...page.querySelectorAll(query)];
  const width = element => element.getBoundingClientRect().width;
  all("details").forEach(claim => claim.open = true);
  document.querySelector("pre").textContent = JSON.stringify({{
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    images: all("img").map(image => image.naturalWidth && width(image)),
    formulas: all("math").map(formula => formula instanceof frames[0].MathMLElement && width(formula)),
    answers: all("section > h2 + .answer").length,
    text: page.body.innerText,
  }});
}};</script>"""


def curves(report, name):
    [figure] = [f for section in report.sections.values() for f in section.figures if f.name == name]
    return {curve.label: curve for curve in reversed(figure.curves)}


def test_each_of_nine_questions_has_an_answer_and_evidence(small_tour):
    assert len(small_tour.sections) == 9
    assert all(s.question.endswith("?") and s.answer and (s.figures or s.claims) for s in small_tour.sections.values())


def test_bounds_lie_above_the_errors(small_tour):
    lake = curves(small_tour, "value-iteration")
    assert (lake["measured error"].y <= np.minimum(lake["bound γᵏ·‖V₀ − V*‖"].y, lake["residual bound"].y)).all()
    for k in (1, 2, 3):
        learner = curves(small_tour, f"learning-{k}")
        assert (learner["measured error"].y <= learner["certified bound"].y).all()
    assert "stayed within the regret bound" in small_tour.sections["optimism"].findings[0]


def test_greedy_runs_coincide_and_the_cliff_has_its_exact_figures(small_tour):
    distances = curves(small_tour, "sarsa-distance")
    assert not distances["ε = 0"].y.any() and distances["ε = 0.3"].y[-1] > 0
    q_learning, sarsa = small_tour.sections["sarsa"].tables[0].body
    assert (round(q_learning[2], 2), round(sarsa[2], 2)) == (-50.80, -20.71)
    assert (q_learning[3], sarsa[5]) == ("13 steps", "15 steps")


def test_lock_in_has_the_gamblers_ruin_probability(small_tour):
    found = curves(small_tour, "optimism-lock-in")
    hoeffding = np.sqrt(np.log(2 * 10 / 1e-6) / (2 * 1200))  # ten shares of 1,200 runs
    for alpha, theory in (("1/n", "1/3"), ("1/(n+1)", "3^(1−2Q₀)")):
        assert np.abs(found[f"α = {alpha}"].y - found[f"theory: {theory}"].y).max() < hoeffding


def test_closed_forms(small_tour):
    loop = curves(small_tour, "step-sizes-harmonic")
    assert loop["γ = 0.5"].y == pytest.approx(loop["Γ(n+γ)/(Γ(γ)·n!)"].y)
    assert {"uniform walk, 868.7", "shortest path, 14"} <= curves(small_tour, "maze-traces").keys()
    assert "eigenvalue +0.2393" in small_tour.sections["generalisation"].figures[1].caption


def test_every_figure_is_saved_with_its_data_and_nothing_is_fetched(small_tour, tour_page):
    page = tour_page.read_text(encoding="utf-8")
    names = [figure.name for section in small_tour.sections.values() for figure in section.figures]
    assert len(set(names)) == len(names) == page.count("<img")
    for name in names:
        assert ElementTree.parse(tour_page.parent / "figures" / f"{name}.svg").getroot().tag.endswith("svg")
        with open(tour_page.parent / "data" / f"{name}.csv", encoding="utf-8-sig", newline="") as file:
            header, *rows = csv.reader(file)
        assert rows and {len(row) for row in rows} == {len(header)}
    for link in re.findall(r'(?:href|src)="([^"]*)"', page):
        assert link.startswith("data:") or f'id="{link[1:]}"' in page or (tour_page.parent / link).is_file()
    assert re.search(r"Seed 0\..*numpy \d", page)


@pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium on PATH")
@pytest.mark.parametrize("width", [360, 1200])
def test_the_page_in_a_browser(tour_page, tmp_path, width):
    (probe := tmp_path / "probe.html").write_text(PROBE.format(page=tour_page.as_uri(), width=width))
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
    flags += ["--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND"]
    flags += ["--allow-file-access-from-files", f"--user-data-dir={tmp_path / 'profile'}"]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    shown = subprocess.run([CHROMIUM, *flags, "--dump-dom", probe.as_uri()], capture_output=True, timeout=300).stdout
    seen = json.loads(re.search(rb"<pre>(.*?)</pre>", shown)[1])
    assert seen["overflow"] == 0 and seen["answers"] == 9
    assert len(seen["images"]) > 20 and min(seen["images"]) >= 300
    assert len(seen["formulas"]) > 20 and all(seen["formulas"])
    assert "Found:" in seen["text"] and not re.search(r"[$\\]|\bnan\b", seen["text"])
