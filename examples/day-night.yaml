# A day in a small data centre whose VMs are busy by day and quiet by night.
#
#   tonnage compare examples/day-night.yaml
#
# docs/reference/scenario.md, in the source or a release archive, explains every key.
version: 1

hosts:
  - name: new            # the ids are new-0, new-1, ...
    count: 20
    cpu: 16              # cores
    speed: 3000          # MIPS a core
    memory: 128GiB
    bandwidth: 10Gbit/s  # live moves may use half of it
    # Watts at 0, 10, ... 100 % load.
    power: [90, 128, 149, 168, 186, 205, 226, 249, 274, 302, 330]
    off_watts: 6
    boot: {time: 2m, watts: 180}
    shutdown: 30s        # at idle power
  - name: old
    count: 30
    cpu: 16
    speed: 2400
    memory: 128GiB
    bandwidth: 10Gbit/s
    power: {idle: 160, full: 380}  # a straight line
    off_watts: 8
    boot: {time: 3m, watts: 240}
    shutdown: 30s

# Each series of the usage below becomes a VM, and a third of them get each of these types.
vms:
  - {name: large, cpu: 4, speed: 2400, memory: 8GiB}
  - {name: medium, cpu: 2, speed: 2400, memory: 4GiB}
  - {name: small, cpu: 1, speed: 2400, memory: 2GiB}

# Generated from --seed. For a trace of your own, give its path here or with --usage.
usage:
  generate: {vms: 300, duration: 1d, mean: 25%}

# The VMs on a host may add up to four times its CPU, and once its memory.
overcommit: {cpu: 4, memory: 1}

interval: 5m  # between the policy's rounds
