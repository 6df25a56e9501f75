"""mini-swe-agent, in a process of its own: `python -m bench.mini MODEL_URL IMAGE`.

Each line of input is a brief and a folder. It does the job in a new container, and prints the
seconds. As in its own runs, the container's removal is not waited for.
"""

import json
import logging
import os
import subprocess
import sys
import tempfile
import time

os.environ |= {
    "MSWEA_SILENT_STARTUP": "1",
    "MSWEA_GLOBAL_CONFIG_DIR": tempfile.gettempdir(),
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
}

import litellm.cost_calculator
from minisweagent.agents.default import DefaultAgent
from minisweagent.environments.docker import DockerEnvironment
from minisweagent.models.litellm_model import LitellmModel


def job(model, image, brief, folder):
    began = time.perf_counter()
    run_args = ["--rm", "--network=none", f"--volume={folder}:/work"]
    sandbox = DockerEnvironment(image=image, cwd="/work", run_args=run_args)
    templates = {"system_template": "You are `dev-shop`.", "instance_template": "{{task}}"}
    agent = DefaultAgent(model, sandbox, **templates)
    assert agent.run(brief)["exit_status"] == "Submitted"
    taken_s = time.perf_counter() - began
    container, sandbox.container_id = sandbox.container_id, None
    subprocess.run(["docker", "rm", "--force", container], check=True, capture_output=True)
    assert not any(said.get("extra", {}).get("returncode") for said in agent.messages)
    return taken_s


def serve(model_url, image):
    logging.disable(logging.WARNING)
    litellm.suppress_debug_info = True
    price = {"input_cost_per_token": 1e-9, "output_cost_per_token": 1e-9}
    litellm.register_model({"openai/scripted": {"litellm_provider": "openai", **price}})
    connection = {"api_base": model_url, "api_key": "none"}
    model = LitellmModel(model_name="openai/scripted", model_kwargs=connection)
    for line in sys.stdin:
        print(job(model, image, *json.loads(line)), flush=True)


if __name__ == "__main__":
    serve(*sys.argv[1:])
