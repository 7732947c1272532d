"""The stable views that Grafana reads, and its role."""
