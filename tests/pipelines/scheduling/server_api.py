"""What a Prefect server says through its REST API."""

from contextlib import suppress
from datetime import UTC, datetime
from uuid import uuid4

import httpx

from tests.pipelines.orchestration.processes import wait_until


class Server:
    def __init__(self, client, port):
        self.client, self.url = client, f"http://127.0.0.1:{port}/api"

    def is_up(self):
        with suppress(httpx.TransportError):
            return self.client.get(f"{self.url}/health").is_success

    def post(self, path, **body):
        return self._send(path, body).json()

    def _send(self, path, body):
        """A 503 means that SQLite was busy. Prefect's own client tries again too."""

        def answer():
            response = self.client.post(f"{self.url}/{path}", json=body)
            return response.status_code != 503 and response

        return wait_until(answer, seconds=30).raise_for_status()

    def all(self, kind, **body):
        return self.post(f"{kind}/filter", **body)

    def deployments(self):
        flows = {each["id"]: each["name"] for each in self.all("flows")}
        return {flows[each["flow_id"]]: each for each in self.all("deployments")}

    def start(self, flow, **body):
        return self.post(f"deployments/{self.deployments()[flow]['id']}/create_flow_run", **body)

    def emit(self, event):
        stamped = event | {"id": str(uuid4()), "occurred": datetime.now(UTC).isoformat()}
        self._send("events", [stamped])

    def artifacts(self):
        return {each["key"]: each["data"] for each in self.all("artifacts/latest")}

    def states(self):
        """Of each deployment's runs, oldest first, without those that its schedule holds ready."""
        flows, states = {each["id"]: flow for flow, each in self.deployments().items()}, {}
        for run in sorted(self.all("flow_runs"), key=lambda run: run["created"]):
            if run["deployment_id"] and not run["auto_scheduled"]:
                states.setdefault(flows[run["deployment_id"]], []).append(run["state"])
        return states

    def settled(self, **counts):
        """The names of the states, once these flows have had so many runs and none is left going."""

        def names():
            states = self.states()
            every = [state for each in states.values() for state in each]
            assert not [state["message"] for state in every if state["type"] == "FAILED"]
            has_all = all(len(states.get(flow, ())) >= count for flow, count in counts.items())
            if has_all and all(state["type"] in ("COMPLETED", "CANCELLED", "CRASHED") for state in every):
                return {flow: [state["name"] for state in each] for flow, each in states.items()}
            return None

        return wait_until(names, seconds=300, every=1)
