# Adds a folder of repositories, and the scripted model, which plays the demo's script.
services:
  broker:
    volumes: ["${REPOSITORIES}:${REPOSITORIES}:ro"]

  model:
    image: ${CREWDOCK_IMAGE}
    pull_policy: never
    init: true
    networks: [outside]
    entrypoint: [python3, -c]
    command:
      - |
        import uvicorn
        from crewdock_cli.demo.script import script_for
        from crewdock_cli.scripted.server import ScriptedServer

        model = ScriptedServer(script_for("${SANDBOX_IMAGE}"))
        uvicorn.run(model, host="0.0.0.0", port=8000, interface="asgi3", lifespan="off")
    healthcheck:
      test: [CMD, python3, -IS, -c, "import socket; socket.create_connection(('127.0.0.1', 8000))"]
      interval: 5s
      start_period: 5m
