"""What every service needs: settings, the bus, logs, metrics and health."""
