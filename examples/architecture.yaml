# crewdock run . "brief" --architecture examples/architecture.yaml
#
# Commands run at the repository's root, as a user who is not root.
modules:
  - name: api
    stack: Python 3.12, FastAPI
    responsibility: The HTTP API and its storage
    path: api
    image: python:3.12-slim
    setup_command: python -m venv .venv && .venv/bin/pip install -e ./api pytest
    test_command: .venv/bin/pytest api
  - name: worker
    stack: Python 3.12
    responsibility: Background jobs
    path: worker
    image: python:3.12-slim
    test_command: python -m unittest discover -s worker

# pip has to download. This only asks: a person grants it, or passes --allow-network.
network: egress
