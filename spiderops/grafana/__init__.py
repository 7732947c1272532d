"""The views that Grafana reads, and the role that it reads them as."""
