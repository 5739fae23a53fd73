"""What every service needs: settings, logs, probes and a clean end."""
