"""The source of the boards in grafana/dashboards. `make boards` writes them."""
