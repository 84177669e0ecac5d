"""People at their browsers, each with a start, models and a theme of their own."""

import random
import time
from dataclasses import dataclass, field

import pandas as pd
from playwright.sync_api import expect

from aeroviz.cases.periods import HOUR
from aeroviz.plots.clock import time_label
from benchmarks.watched_server import CAUSE, FAILING
from tests.support.browser import Visit, chromium

_MODEL = "ppn-demo-bth"
_RIVALS = ("Simulated-CTM", "drift-demo-bth", "yesterday")
_TABS = ("Forecast", "Bias", "Skill", "Cities", "Scorecard", "Episodes")
_PAUSE_SECONDS = (10, 30)


@dataclass(frozen=True)
class Step:
    action: str
    began: float
    seconds: float


@dataclass
class Person:
    """Number 0 begins with a long job, and number 1 with one that fails."""

    number: int
    steps: list[Step] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._start = pd.Timestamp("2022-01-05") + pd.Timedelta(days=self.number)
        self._own = {
            "case": "demo-bth",
            "period": "january",
            "models": f"{_MODEL},{_RIVALS[self.number % len(_RIVALS)]}",
            "start": f"{self._start:%Y-%m-%dT%H:%MZ}",
        } | ({"theme": "dark"} if self.number % 2 else {})

    def work(self, address: str, until: float) -> None:
        chance = random.Random(self.number)
        time.sleep(3 * self.number)
        with chromium() as browser:
            self._visit = visit = Visit(browser, address)
            visit.context.unroute_all()  # Watching requests would turn the browser's cache off.
            action = {0: "long job", 1: "failing job"}.get(self.number, "open")
            while time.time() < until:
                began = time.time()
                try:
                    self._do(action, until)
                    self.steps.append(Step(action, began, time.time() - began))
                    time.sleep(min(chance.uniform(*_PAUSE_SECONDS), max(0, until - time.time())))
                    if action != "long job":
                        self._check_that_the_page_is_ours()
                except Exception as error:
                    self.faults.append(f"browser {self.number}, {action}: {error}")
                    action = "long job"  # After which the page is opened anew.
                action = "open" if action == "long job" else chance.choice([*_TABS, "open"])
            self.faults += [f"browser {self.number}: {fault}" for fault in visit.faults]

    def _do(self, action: str, until: float) -> None:
        visit = self._visit
        if action == "long job":
            # Half a year of forecasts that nobody else asks for.
            visit.page.goto(f"{visit.address}?case=demo-bth&period=all&models={_MODEL}&view=skill")
            expect(visit.page.get_by_role("button", name="Cancel")).to_be_visible()
            self._wait(until)
        elif action == "failing job":
            visit.open(**self._own | {"models": f"{self._own['models']},{FAILING}"})
            expect(visit.text(CAUSE)).to_be_visible()
            chip = visit.page.locator(".MuiChip-root", has_text=FAILING)
            chip.locator(".MuiChip-deleteIcon").click()
            expect(visit.text("PM2.5 from")).to_be_visible()
        elif action == "open":
            visit.open(**self._own)
        else:
            visit.page.get_by_role("tab", name=action, exact=True).first.click()
            visit.page.wait_for_url(f"**view={action.lower()}*", wait_until="commit")
            self._wait(until + 120)

    def _wait(self, until: float) -> None:
        while time.time() < until:
            if self._visit.page.evaluate("document.documentElement.dataset.busy") == "false":
                return
            time.sleep(0.2)

    def _check_that_the_page_is_ours(self) -> None:
        visit, state = self._visit, self._visit.state
        shown = {name: state[name] for name in (*self._own, "theme") if name in state}
        assert shown == self._own, f"it shows {shown}, and asked for {self._own}"
        for trouble in ("could not be", "went wrong"):
            assert not visit.text(trouble).count(), visit.text(trouble).locator("..").inner_text()
        if state["view"] == "forecast":
            valid = time_label(self._start + int(state["lead"]) * HOUR, "Asia/Shanghai")
            expect(visit.text(valid)).to_be_visible()
