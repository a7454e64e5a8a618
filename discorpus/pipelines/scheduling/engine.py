"""The process of one flow run under `discorpus serve`."""

import runpy

from discorpus.pipelines.orchestration.proxies import reach_loopback_directly

if __name__ == "__main__":
    reach_loopback_directly()
    runpy.run_module("prefect.engine", run_name="__main__")
