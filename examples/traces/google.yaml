# A day of 1,600 per-VM series from Google's 2011 cluster trace on present-day
# servers that take minutes to boot. Memory is promised one and a half times over,
# and a VM that is short of it swaps.
version: 1
hosts:
  - name: older
    count: 120
    cpu: 32
    speed: 2600
    memory: 256GiB
    bandwidth: 10Gbit/s
    power: [105, 150, 175, 198, 220, 243, 268, 296, 328, 365, 405]
    off_watts: 9
    boot: {time: 5m, watts: 220}
    shutdown: 1m
  - name: newer
    count: 60
    cpu: 64
    speed: 2600
    memory: 384GiB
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
# For a copy kept elsewhere, use --usage.
usage: ../../../shared/data/usage/GCD_VMs.tar.gz
overcommit: {cpu: 6, memory: 1.5}
shortfall: swap
