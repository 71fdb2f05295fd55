import re

from spiralwatch.alerts.catalog import RULES
from tests.deploy.configs import FOLDER, alert_rules
from tests.services.programs import ROOT
from tests.services.prometheus import promtool


def test_rules_pass_their_promtool_tests():
    assert "SUCCESS" in promtool("test", "rules", FOLDER / "rules.test.yml")


def test_every_alert_of_the_service_is_forwarded():
    assert set(RULES) == {name for name, rule in alert_rules().items() if f'alert="{name}"' in rule["expr"]}


def test_every_rule_is_expected_to_fire_in_some_promtool_test():
    tested = re.findall(r'alertname="(\w+)"', (FOLDER / "rules.test.yml").read_text())
    assert set(alert_rules()) == set(tested)


def test_every_alert_links_to_its_own_complete_runbook_entry():
    entries = dict(
        re.findall(r"^## (\w+)\n(.*?)(?=^## |\Z)", (ROOT / "docs/runbook.md").read_text(), re.M | re.S)
    )
    assert set(entries) == set(alert_rules())
    for name, rule in alert_rules().items():
        anchor = rule["annotations"]["runbook_url"].partition("/runbook#")[2]
        assert anchor in (name.lower(), "{{ $labels.alert | toLower }}"), name
        for part in ("Meaning", "Impact", "Diagnosis", "Mitigation"):
            assert f"**{part}.**" in entries[name], name
