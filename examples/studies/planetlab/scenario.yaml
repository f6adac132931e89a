# Beloglazov and Buyya's data centre, on one day of PlanetLab's load.
# `tonnage init --study planetlab --trace FOLDER` writes this file with the path of your trace.
version: 1

# HP ProLiant ML110 G5 and G4, with SPECpower's watts at each tenth of load.
hosts:
  - {name: g5, count: 400, cpu: 2, speed: 2660, memory: 4GiB, bandwidth: 1Gbit/s, power: [93.7, 97, 101, 105, 110, 116, 121, 125, 129, 133, 135]}
  - {name: g4, count: 400, cpu: 2, speed: 1860, memory: 4GiB, bandwidth: 1Gbit/s, power: [86, 89.4, 92.6, 96, 99.5, 102, 106, 108, 112, 114, 117]}

# The trace's files, in order of name, take these sizes in four equal blocks.
vms:
  - {name: high-cpu, cpu: 1, speed: 2500, memory: 870MiB}
  - {name: large, cpu: 1, speed: 2000, memory: 1740MiB}
  - {name: small, cpu: 1, speed: 1000, memory: 1740MiB}
  - {name: micro, cpu: 1, speed: 500, memory: 613MiB}

usage: planetlab/20110303
overcommit: {cpu: unlimited, memory: unlimited}  # memory does not bind, as in CloudSim
interval: 5m
