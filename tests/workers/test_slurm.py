"""The manual's SLURM recipe, on a real one-node SLURM that listens on loopback only.

On Debian: apt-get install slurmctld slurmd slurm-client munge
"""

import getpass
import ipaddress
import os
import re
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest

import harness
from support.runs import DEBUG, fits, scores, wait_until, write_images

pytestmark = pytest.mark.acceptance

PROGRAMS = ("munged", "slurmctld", "slurmd", "sbatch")
MANUAL = Path(__file__).parents[2] / "docs" / "cluster.md"
# The node claims room for two of the recipe's jobs. The others stay queued, as on a busy cluster.
CONFIGURATION = """
ClusterName=test
SlurmctldHost={host}({address})
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}
SlurmdSpoolDir={folder}
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SlurmdParameters=config_overrides
NodeName={host} NodeAddr={address} CPUs=16 RealMemory=64000
PartitionName=all Nodes=ALL Default=YES State=UP
"""


def output(*words):
    return subprocess.run(words, capture_output=True, text=True).stdout.strip()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.fixture
def slurm(tmp_path_factory, monkeypatch):
    if missing := [program for program in PROGRAMS if not shutil.which(program)]:
        pytest.skip(f"needs {', '.join(missing)} on PATH")
    # SLURM's daemons listen on the address of the host's name.
    address = socket.gethostbyname(socket.gethostname())
    if not ipaddress.ip_address(address).is_loopback:
        pytest.skip("needs the host's name to resolve to a loopback address")
    folder, host = tmp_path_factory.mktemp("slurm"), socket.gethostname().partition(".")[0]
    settings = {"user": getpass.getuser(), "ports": (free_port(), free_port())}
    text = CONFIGURATION.format(folder=folder, host=host, address=address, **settings)
    (folder / "slurm.conf").write_text(text)
    (folder / "munge.key").touch(0o600)
    (folder / "munge.key").write_bytes(os.urandom(128))
    monkeypatch.setenv("SLURM_CONF", str(folder / "slurm.conf"))

    with ExitStack() as stack:

        def start(*words):
            daemon = stack.enter_context(subprocess.Popen(words))
            stack.callback(daemon.terminate)
            return daemon

        files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
        start("munged", "--foreground", "--force", f"--socket={folder}/munge.socket", *files)
        wait_until((folder / "munge.socket").exists)
        daemons = [start("slurmctld", "-D"), start("slurmd", "-D")]
        wait_until(lambda: output("sinfo", "--noheader", "--format=%T") == "idle", 60)
        for daemon in daemons:
            sockets = psutil.Process(daemon.pid).net_connections()
            assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {address}
        yield
        output("scancel", "--partition=all")
        wait_until(lambda: not output("squeue", "--noheader"))


def test_the_recipe_gives_the_scores_of_a_local_run(slurm, workdir, monkeypatch):
    scans = write_images(workdir / "scans")
    options = {"data": str(scans), "plugin": str(DEBUG), "method": "debug:seconds=1", "repeats": 2}
    [recipe] = re.findall(r"## SLURM.*?```py\n(.*?)```", MANUAL.read_text(), re.S)
    study = '"dating-paper", data="/shared/scans"'
    assert study in recipe
    Path("recipe.py").write_text(recipe.replace(study, f"**{options!r}"))
    loopback = {
        "DASK_JOBQUEUE__SLURM__INTERFACE": "lo",
        "DASK_JOBQUEUE__SLURM__SCHEDULER_OPTIONS": "{'dashboard_address': '127.0.0.1:0'}",
    }
    Path("scratch").mkdir()
    environment = os.environ | loopback | {"TMPDIR": str(workdir / "scratch")}
    subprocess.run([sys.executable, "recipe.py"], env=environment, check=True, timeout=400)

    wait_until(lambda: not output("squeue", "--noheader"))
    assert len(fits()) == 10
    assert list(Path("scratch").rglob("harness-cache/pixels/*"))
    remote = scores()
    Path("local").mkdir()
    monkeypatch.chdir("local")
    harness.run(**options, quiet=True)
    assert len(remote) == 10
    assert remote == scores()
