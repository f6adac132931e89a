# Batch tasks that queue for the cores of a few VMs.
#
#   tonnage simulate examples/tasks.yaml
#   tonnage simulate examples/tasks.yaml --set vms.worker.sharing=time
#
# docs/reference/scenario.md explains every key.
version: 1

hosts:
  - {name: node, count: 4, cpu: 16, memory: 64GiB, power: {idle: 100, full: 250}}

vms:
  - name: worker
    count: 16
    cpu: 4
    memory: 16GiB
    sharing: space  # a task waits for cores of its own; with "time", all run at once

# Generated from --seed. For tasks of your own, give a CSV or SWF file here or with --tasks.
tasks:
  generate:
    count: 10000
    gap: 3s              # mean time between arrivals
    length: 60000        # millions of instructions a core: a minute at 1000 MIPS
    cores: [1, 1, 2, 4]  # half of the tasks take one core

policy: none  # the VMs stay where they start
