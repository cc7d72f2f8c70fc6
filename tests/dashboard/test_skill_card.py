from playwright.sync_api import expect
from support.cohorts import skilled_cohort, write_cohort
from support.dashboard_runs import dashboard

import streamgaze as sg


def test_a_skill_is_shown_with_its_interval_as_analyze_gives_it(page, tmp_path):
    fixations, labels = write_cohort(tmp_path, *skilled_cohort(20))
    sg.train_skill(fixations, labels=labels).save(tmp_path / "years.json")
    (study := tmp_path / "study.toml").write_text('[models]\nyears = "years.json"\n')
    write_cohort(tmp_path, *skilled_cohort(1, 1, years=[15.0]))
    value, low, high = sg.analyze(fixations, study)["trial_estimates"].select("value", "low", "high").row(0)
    with dashboard(fixations, "--study", study) as site:
        page.goto(site.url)
        card = page.locator('[data-model="years"]')
        expect(card).to_contain_text("Over 1 finished trial")
        shown, interval = card.locator("dd").all_text_contents()
        ends = [float(end) for end in interval.split(" to ")]
        assert [round(number) for number in (float(shown), *ends)] == [round(number) for number in (value, low, high)]
        expect(card.locator("svg path.decided")).to_have_count(1)
        expect(page.locator("#trials")).to_contain_text(f"{shown} ({interval})")
