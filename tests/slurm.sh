#!/usr/bin/env bash
# Runs a command with a Slurm of its own on the hosts n1 and n2 of tests/cluster.sh, where its daemons end too.
#
#   tests/cluster.sh 2 tests/slurm.sh srun --mpi=pmix --nodes 2 ./app
set -euo pipefail

readonly state=/run/slurm-test
export SLURM_CONF=$state/slurm.conf
mkdir -p $state/{controller,n1,n2} /run/munge
head --bytes 128 /dev/urandom >$state/munge.key
chmod 600 $state/munge.key
cat >$SLURM_CONF <<END
ClusterName=test
SlurmctldHost=head
SlurmUser=root
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/%n
SlurmdPidFile=$state/%n.pid
SlurmdLogFile=$state/%n.log
SlurmctldLogFile=$state/controller.log
SlurmdParameters=config_overrides
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
TmpFS=/run/tmp
NodeName=n[1-2] CPUs=2
PartitionName=all Nodes=n[1-2] Default=YES
END

munged --force --key-file $state/munge.key --log-file $state/munge.log --seed-file $state/munge.seed
slurmctld
on n1 slurmd
on n2 slurmd
"$@"
