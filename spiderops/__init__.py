"""SpiderOps: monitoring and alerting for large Lustre file systems."""
