# Grafana fills these variables in from its environment. `spiderops grafana` says what they are.
apiVersion: 1
datasources:
  - name: SpiderOps
    uid: spiderops
    type: grafana-postgresql-datasource
    access: proxy
    url: $SPIDEROPS_GRAFANA_ADDRESS
    user: $SPIDEROPS_GRAFANA_USER
    secureJsonData:
      password: $SPIDEROPS_GRAFANA_PASSWORD
    jsonData:
      database: $SPIDEROPS_GRAFANA_DATABASE
      sslmode: $SPIDEROPS_GRAFANA_SSLMODE
      postgresVersion: 1500
      timescaledb: false
      timeInterval: 1m
      maxOpenConns: 10
