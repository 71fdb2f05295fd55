apiVersion: 1
providers:
  - name: spiralwatch
    folder: spiralwatch
    type: file
    options:
      path: /etc/grafana/dashboards
