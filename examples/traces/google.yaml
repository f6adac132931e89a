# A day of 1,600 per-VM series from Google's 2011 cluster trace on present-day
# servers, where memory runs out before CPU and hosts take minutes to boot.
version: 1
hosts:
  - name: server
    count: 130
    cpu: 64
    speed: 2600
    memory: 512GiB
    bandwidth: 25Gbit/s
    power: [120, 178, 205, 230, 254, 279, 305, 334, 368, 410, 460]
    off_watts: 10
    boot: {time: 4m, watts: 260}
    shutdown: 1m
vms:
  - {name: small, cpu: 2, speed: 2600, memory: 8GiB}
  - {name: medium, cpu: 4, speed: 2600, memory: 16GiB}
  - {name: roomy, cpu: 4, speed: 2600, memory: 32GiB}
  - {name: large, cpu: 8, speed: 2600, memory: 32GiB}
# The trace does not come with tonnage: name your copy with --usage.
usage: ../../../shared/data/usage/GCD_VMs.tar.gz
overcommit: {cpu: 6, memory: 1}
