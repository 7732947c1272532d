apiVersion: 1
providers:
  - name: SpiderOps
    orgId: 1
    folder: SpiderOps
    type: file
    options:
      path: /etc/grafana/spiderops
