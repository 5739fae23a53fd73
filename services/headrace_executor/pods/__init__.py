"""Script jobs as pods on Kubernetes: making the pod, and following it from any executor."""
