"""The rules of policy. Nothing here does I/O or imports a service framework."""
