# A month of the Bitbrains trace (GWA-T-12) on present-day servers, where memory runs
# out before CPU and hosts take minutes to boot. The trace gives each VM's size.
version: 1
hosts:
  - name: older
    count: 12
    cpu: 32
    speed: 3000
    memory: 256GiB
    bandwidth: 10Gbit/s
    power: [105, 150, 175, 198, 220, 243, 268, 296, 328, 365, 405]
    off_watts: 9
    boot: {time: 5m, watts: 220}
    shutdown: 1m
  - name: newer
    count: 12
    cpu: 48
    speed: 3000
    memory: 512GiB
    bandwidth: 25Gbit/s
    power: [120, 178, 205, 230, 254, 279, 305, 334, 368, 410, 460]
    off_watts: 10
    boot: {time: 4m, watts: 260}
    shutdown: 1m
# The trace does not come with tonnage: name your copy with --usage.
usage: ../../../shared/data/bitbrains/fastStorage-179vms.tar.gz
overcommit: {cpu: 4, memory: 1}
