"""What every service needs: settings, logs, health checks and a clean end."""
