"""miniwdl's command line, with tasks that run on this host and get their inputs as links."""

import subprocess
import sys
from pathlib import Path

from WDL import CLI
from WDL.runtime import task_container


class OnHost(task_container.TaskContainer):
    @classmethod
    def global_init(cls, cfg, logger):
        pass

    @classmethod
    def detect_resource_limits(cls, cfg, logger):
        return {"cpu": 64, "mem_bytes": 1 << 40}

    def __init__(self, cfg, run_id, host_dir):
        super().__init__(cfg, run_id, host_dir)
        self.container_dir = host_dir

    def _run(self, logger, terminating, command):
        for source, staged in self.input_path_map.items():
            Path(staged).parent.mkdir(parents=True, exist_ok=True)
            Path(staged).symlink_to(source)
        with open(self.host_stdout_txt(), "w") as out, open(self.host_stderr_txt(), "w") as errors:
            shell = ["bash", "-c", command]
            return subprocess.call(shell, cwd=self.host_work_dir(), stdout=out, stderr=errors)


if __name__ == "__main__":
    task_container._backends["docker_swarm"] = OnHost
    CLI.main(sys.argv[1:])
