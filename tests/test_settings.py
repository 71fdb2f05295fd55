from spiralwatch.settings import load_settings


def test_the_variable_that_kubernetes_sets_for_a_service_is_not_the_port(monkeypatch):
    monkeypatch.setenv("SPIRALWATCH_PORT", "tcp://127.0.0.1:80")
    assert (load_settings().port, load_settings(port=9).port) == (8471, 9)
